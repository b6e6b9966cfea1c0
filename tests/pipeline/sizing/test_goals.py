import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.sizing.goals import read_goals
from pipeline.verification.specs import MAX_SPECS

KNOWN = ["gain", "fu", "voffset", "v(out)", "w1M"]


@pytest.mark.parametrize(
    ("text", "name", "good", "bad"),
    [
        ("gain>=55", "gain", 55, 54.999),
        ("gain > 55dB", "gain", 55.001, 55),
        ("GAIN ≥ 55", "gain", 56, 54),
        ("10meg <= fu", "fu", 1e7, 9.9e6),
        ("fu>=10MEGHz", "fu", 1e7, 9.9e6),
        ("abs(voffset)<=5mV", "voffset", -0.004, -0.006),
        ("1 <= V(out) <= 2", "v(out)", 1.5, 2.1),
        ("gain>1 and gain<2", "gain", 1.5, 0.5),
        ("w1M<-2", "w1m", -3, -1),
    ],
)
def test_a_spec_holds_where_it_says(text, name, good, bad):
    specs = read_goals([text], None, None, KNOWN).specs
    assert all(spec.holds({name: good}) for spec in specs)
    assert not all(spec.holds({name: bad}) for spec in specs)
    assert not any(spec.holds({}) for spec in specs)


@pytest.mark.parametrize(
    ("require", "minimize", "maximize", "words"),
    [
        ([], None, None, "say what is wanted"),
        (["gain"], None, None, "in quotes"),
        (["gian>=55"], None, None, "did you mean gain"),
        (["gain>="], None, None, "cannot read"),
        (["gain=55"], None, None, "window"),
        (["gain==55"], None, None, "window"),
        (["gain=>55"], None, None, "compares with >="),
        (["gain>1 or fu>1"], None, None, "compares with >="),
        (["(gain>1)"], None, None, "brackets"),
        (["2>1"], None, None, "names no input"),
        (["fu>=10MHz"], None, None, "write 10meg or 10m"),
        (["fu>=10mhz"], None, None, "milli or mega"),
        (["fu>=2.5M"], None, None, "milli or mega"),
        (["gain>1"] * (MAX_SPECS + 1), None, None, "at most"),
        ([], "gain", "fu", "one objective"),
        ([], "gain>3", None, "goes in --require"),
        ([], None, "", "cannot read"),
        ([], None, "__import__('os')", "no function"),
    ],
)
def test_a_bad_goal_is_named(require, minimize, maximize, words):
    with pytest.raises(UserError, match=words):
        read_goals(require, minimize, maximize, KNOWN)


PIECES = ["gain", "v(out)", "abs(", "max(", "and", "not", "1k", "1e999", *"()<>=+-/^, .5M≥"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_refused_or_evaluates_on_arrays(text):
    with contextlib.suppress(UserError):
        for spec in read_goals([f"{text}>fu"], None, None, KNOWN).specs:
            columns = dict.fromkeys(spec.margin.names, np.ones(3))
            assert spec.margin.over(columns).shape == (3,)
