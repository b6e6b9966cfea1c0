"""Which columns are taken as inputs."""

from itertools import permutations, product

import numpy as np
import pytest

from pipeline.errors import UserError
from pipeline.tables.reader import as_table
from pipeline.tables.roles import choose_inputs


def inputs(columns, target, ignored=()):
    table = as_table(columns)
    chosen, notes = choose_inputs(table, table.find([target]), ignored)
    return [column.name for column in chosen], notes


def decades(rows, columns, seed=0):
    return 10 ** np.random.default_rng(seed).uniform(0, 1, (columns, rows))


def stage(rows, seed=0):
    gm, rd, cl = decades(rows, 3, seed) * [[1e-4], [1e4], [1e-12]]
    gain, bw = gm * rd, 1 / (2 * np.pi * rd * cl)
    return {"gm": gm, "rd": rd, "cl": cl, "gain": gain, "bw": bw, "gbw": gain * bw}


@pytest.mark.parametrize("rows", [12, 40, 500])
@pytest.mark.parametrize("target", ["gain", "bw", "gbw"])
def test_other_results_are_not_inputs(rows, target):
    names, notes = inputs(stage(rows), target)
    assert names == ["gm", "rd", "cl"]
    assert all("follows from gm, rd, cl" in note for note in notes)
    assert len(notes) == 2


def test_the_order_of_the_columns_does_not_decide_which_are_inputs():
    columns = stage(200)
    for order in list(permutations(columns))[::71]:
        names, _ = inputs({name: columns[name] for name in order}, "gain")
        assert sorted(names) == ["cl", "gm", "rd"]


@pytest.mark.parametrize(("rows", "width"), [(8, 3), (20, 6), (60, 13), (243, 24)])
def test_freely_chosen_columns_are_all_inputs(rows, width):
    for seed in range(5):
        columns = {f"x{i}": x for i, x in enumerate(decades(rows, width, seed))}
        assert inputs(columns | {"y": columns["x0"] / columns["x1"]}, "y") == (list(columns), [])


def test_inputs_that_move_together_are_both_inputs():
    length, scatter = decades(100, 2)
    width = 10 * length * scatter**0.1
    assert inputs({"w": width, "l": length, "y": width / length}, "y")[0] == ["w", "l"]


def test_too_few_rows_to_tell_cause_from_effect_get_a_message():
    columns = dict(reversed(stage(12).items()))
    with pytest.raises(UserError, match=r"unclear which columns are inputs.*--input"):
        inputs(columns, "gbw")
    assert inputs(columns, "gbw", ignored=["gain", "bw"])[0] == ["cl", "rd", "gm"]


def test_a_corner_is_an_input_but_a_verdict_or_a_label_is_not():
    corner, w = zip(*product(["tt", "ss", "ff"], [1, 2, 3, 5]), strict=True)
    y = [x * {"tt": 1, "ss": 0.8, "ff": 1.2}[c] for c, x in zip(corner, w, strict=True)]
    verdict = ["pass" if value > 2 else "fail" for value in y]
    label = [f"design_{i}" for i in range(12)]
    columns = {"Run": range(12), "name": label, "corner": corner, "w": w, "y": y, "spec": verdict}
    names, notes = inputs(columns, "y")
    assert names == ["corner", "w"]
    assert len(notes) == 3
