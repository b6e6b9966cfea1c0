"""Reading study files: good ones however they are saved, and bad ones with one clear message."""

import random
import re

import pytest

from pipeline.errors import UserError
from pipeline.study.entries import short_form
from pipeline.study.load import load_study
from pipeline.study.schema import MAX_BYTES, MAX_ENTRIES
from sampling import Variable

DECK = """.param r=1k w=1u spare=1
.model n nmos
v1 in 0 dc 1 ac 1
r1 in out {r}
m1 out out 0 0 n w={w} l=1u"""
STUDY = """format = 1
[variables]
r = { low = "1k", high = 3e3, scale = "log", unit = "Ω" }
[parameters]
top = "1k * r"
[widths]
w = { device = "m1", type = "n", id = "1u", vgs = 1, vds = 1 }
[benches.b]
deck = "b.cir"
analyses = ["ac dec 10 1 {top}"]
[outputs]
gain = { measure = "gain", of = "v(out)" }
twice = "2 * gain"
[checks]
sane = "gain < 0"
[simulator]
options = { reltol = 1e-4 }
"""


@pytest.fixture
def load(write_study):
    return lambda text, *vary: load_study(write_study(text, b=DECK), vary)


def test_a_study_has_its_ranges_and_units(load):
    study = load(STUDY)
    assert study.variables == (Variable("r", 1e3, 3e3, "log", "Ω"),)
    assert study.outputs == {"gain": "dB", "twice": ""}


def test_vary_replaces_a_range_and_keeps_its_unit(load):
    assert load(STUDY, "R=1:5:int").variables == (Variable("r", 1, 5, "integer", "Ω"),)


def test_a_folder_stands_for_its_study_file(load, tmp_path):
    assert load(STUDY).digest == load_study(tmp_path).digest


def test_only_what_decides_the_numbers_changes_the_digest(load):
    digest = load(STUDY).digest
    for same in (
        "\ufeff" + STUDY.replace("\n", "\r\n"),
        STUDY.replace("\n", "  # note\n\n\t"),
        STUDY.replace("3e3", "4e3").replace("Ω", "ohm"),
        STUDY.replace(" ", "\N{NO-BREAK SPACE}"),
        f'help = "ask"\n{STUDY}timeout = 5',
    ):
        assert load(same).digest == digest
    for old, new in (("1e-4", "1e-5"), ("2 *", "3 *"), ('"1u"', '"2u"')):
        assert load(STUDY.replace(old, new)).digest != digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1k",', "1k,", r"line 3.*need plain quotes"),
        ('"b.cir"', "“b.cir”", r"line 9.*need plain quotes"),
        ("[checks]", "[outputs]", r"twice \(at line 14, column \d+\)$"),
        ("format = 1", "format = 2", "format 2; upgrade"),
        ("[variables]", "[variabels]", r"variabels: unknown key \(did you mean variables"),
        ("high", "hihg", r"variables.r.hihg: unknown key \(did you mean high"),
        ("3e3", "10", "variables.r: the low end, 1000, must be below"),
        ("3e3", "nan", "variables.r: both ends must be finite"),
        ("3e3", "true", "variables.r.high: .*number"),
        ('"1k",', "0,", "variables.r: a log range cannot reach"),
        ('"1k",', '"big",', "variables.r.low: 'big' is not a number"),
        ('"log"', '"dec"', "variables.r.scale: .*'linear', 'log' or 'integer'"),
        ("[parameters]", 'x = "1"\n[parameters]', "variables.x: write a range as"),
        ("[parameters]", "x = [1, 2]\n[parameters]", "variables.x: write a range as"),
        ("[parameters]", 'rr = "1:2"\n[parameters]', "no .param rr; did you mean r"),
        ("[parameters]", 'spare = "1:2"\n[parameters]', "nothing in the deck uses .param spare"),
        ("[parameters]", '"a b" = "1:2"\n[parameters]', "cannot be the name of a parameter"),
        ("twice =", "R =", "r is given twice"),
        ("twice =", '"" =', "cannot be the name of an output"),
        ('"1k * r"', '"top + 1"', "parameters.top: .*no name top"),
        ('"m1"', '"m2"', "widths.w: no device m2"),
        ("w = {", "wide = {", "widths.wide: its device does not use"),
        ('"1u"', '"i"', "widths.w: .*no name i"),
        ("b.cir", "c.cir", "c.cir: no such file"),
        ('deck = "b.cir"', "", "benches.b.deck: missing"),
        ('["ac dec 10 1 {top}"]', '"op"', "benches.b.analyses: should be a list"),
        ("{top}", "{tpo}", "benches.b: .*did you mean top"),
        ("ac dec 10 1", "tran 1n", "benches.b: .*no ac analysis"),
        ("ac dec", "acc dec", "`acc` is not a command"),
        (
            'measure = "gain"',
            'measure = "gian"',
            "outputs.gain: no measure gian; did you mean gain",
        ),
        ('measure = "gain"', 'measure = "noise"', 'outputs.gain: noise is of "input" or'),
        (', of = "v(out)"', "", "outputs.gain: give either"),
        ('(out)"', '(out)", step = 1', "outputs.gain: gain has no setting step; there are: at"),
        ('(out)"', '(out)", bench = "z"', "outputs.gain: no bench z"),
        ("v(out)", "v(out) > file", "read or write a file"),
        ("v(out)", "`date`", "could run a program"),
        ("v(out)", "v(out)\\nop", "outputs.gain.of: .*cannot go in a deck"),
        ("[outputs]", '[benches.c]\ndeck = "b.cir"\n[outputs]', "say which `bench`: b, c"),
        ("2 * gain", "2 * gian", "outputs.twice: .*did you mean gain"),
        ("gain < 0", "gain", "checks.sane: `gain` compares nothing"),
        ('"gain < 0"', "{ margin = 1 }", "checks.sane: give either"),
        ("1e-4", '"1 2"', "simulator.options.reltol: .*cannot go in a deck"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(load, old, new, message):
    assert STUDY.count(old) == 1
    with pytest.raises(UserError, match=message) as caught:
        load(STUDY.replace(old, new))
    assert "\n" not in str(caught.value)


def test_a_study_that_is_missing_empty_or_not_text_is_refused(tmp_path):
    path = tmp_path / "study.toml"
    with pytest.raises(UserError, match="the bundled studies are miller, ota, ring, sky130_ota"):
        load_study(path)
    for data, message in ((b"", "benches: missing"), (STUDY.encode("utf-16"), "save it as UTF-8")):
        path.write_bytes(data)
        with pytest.raises(UserError, match=message):
            load_study(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * MAX_BYTES, "limit of 1 MB"),
        ("x = " + "[" * 100_000, "nests too deeply"),
        ("x = " + "{a=" * 100_000, "nests too deeply"),
        ("a." * 200_000 + "a = 1", "nests too deeply"),
        ("x = " + "9" * 100_000, "digits"),
        ("[measures]\n" + "".join(f'y{i} = "r"\n' for i in range(MAX_ENTRIES + 1)), "at most 1000"),
    ],
    ids=["bytes", "lists", "tables", "keys", "digits", "entries"],
)
def test_a_study_past_a_limit_is_refused(load, text, message):
    with pytest.raises(UserError, match=message):
        load(STUDY + text)


def test_a_study_at_the_limit_of_entries_loads(load):
    chain = "".join(f'y{i + 1} = "y{i} + 1"\n' for i in range(MAX_ENTRIES - 1))
    assert len(load(f'{STUDY}[measures]\ny0 = "r"\n{chain}').formulas) == MAX_ENTRIES + 1


def test_any_damage_gives_a_study_or_a_message(load):
    draw = random.Random(0)
    tokens = re.findall(r'"[^"]*"|[\w.-]+|\s+|.', STUDY)
    words = [i for i, token in enumerate(tokens) if token[0] == '"' or token[0].isalnum()]
    odd = [
        '""',
        '" "',
        '"."',
        '"~nobody-at-all/x"',
        '"\\u0000"',
        '"{"',
        '"{}"',
        '"set"',
        "[]",
        "{}",
    ]
    odd += ["true", "-1", "inf", "nan", "9" * 400, "2020-01-01", f'"{"x" * 300}"', '"\\u00a0"']
    loaded = 0
    for _ in range(3000):
        damaged = tokens.copy()
        for _ in range(draw.randint(1, 2)):
            where = draw.choice(words if draw.random() < 0.9 else range(len(tokens)))
            damaged[where] = draw.choice(draw.choice([odd, tokens]))
        try:
            loaded += bool(load("".join(damaged)).benches)
        except UserError as error:
            assert str(error)
    assert loaded > 50


@pytest.mark.parametrize(
    ("vary", "expected"),
    [
        ("r=1:64:log:int", Variable("r", 1, 64, "log", "Ω", 1)),
        ("r=0.15:2:step=5m", Variable("r", 0.15, 2, "linear", "Ω", 0.005)),
        ("r=4.7k, 1k,2.2k", Variable("r", 1e3, 4.7e3, "linear", "Ω", values=(1e3, 2.2e3, 4.7e3))),
    ],
)
def test_a_variable_may_be_stepped_or_listed(load, vary, expected):
    for text in (vary, short_form(expected)):
        assert load(STUDY, text).variables == (expected,)


@pytest.mark.parametrize(
    ("text", "vary", "message"),
    [
        (STUDY, "r=1M:10M", "milli or mega"),
        (STUDY, "r=1M,2M", "milli or mega"),
        (STUDY, "r=1k,2k,big", "'big' is not a number"),
        (STUDY, "r=1:2:step=3", "no longer than the range"),
        (STUDY.replace("2 *", "10MHz *"), "r=1:2", "milli or mega"),
        (STUDY.replace('of = "v(out)"', 'of = "v(out)", tolerence = 1'), "r=1:2", "mean tolerance"),
    ],
)
def test_what_could_be_misread_is_refused(load, text, vary, message):
    with pytest.raises(UserError, match=message):
        load(text, vary)
