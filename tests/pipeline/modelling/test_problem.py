import json

import numpy as np
import pandas as pd
import pytest

from pipeline.errors import UserError
from pipeline.modelling.problem import load_problem


@pytest.fixture
def frame():
    x = np.arange(40.0)
    return pd.DataFrame({"x": x, "w": 1 + x % 7, "y": x**2})


def names(items):
    return [item.name for item in items]


def test_a_quarter_is_held_out_and_repeats_stay_on_one_side(frame):
    problem = load_problem(pd.concat([frame, frame]), ["y"])
    assert (len(problem.train), len(problem.test)) == (60, 20)
    assert not set(problem.train[:, 0]) & set(problem.test[:, 0])
    assert load_problem(frame, ["y"], seed=1).digest != load_problem(frame, ["y"]).digest


def test_a_tiny_table_is_all_trained_on(frame):
    problem = load_problem(frame[:4], ["y"])
    assert (len(problem.train), len(problem.test)) == (4, 0)
    assert "held out no test rows" in problem.notes[0]


def test_index_and_notes_columns_are_left_out_and_named(frame, tmp_path):
    frame.assign(Run=frame.x + 1, notes=["see 2", ""] * 20).to_csv(tmp_path / "t.csv")
    problem = load_problem(tmp_path / "t.csv", ["y"])
    assert names(problem.inputs) == ["x", "w"]
    assert problem.digest == load_problem(frame, ["y"]).digest
    assert problem.notes[1:3] == [
        "left out the column 'Run': it numbers the rows (--input keeps it)",
        "left out the column 'notes': it is mostly text or empty",
    ]


def test_a_drain_current_is_no_index(frame):
    assert "id" in names(load_problem(frame.assign(id=10 * frame.x), ["y"]).inputs)


def test_the_user_chooses_the_inputs(frame):
    assert names(load_problem(frame, ["y"], inputs=["W"]).inputs) == ["w"]
    assert names(load_problem(frame, ["y"], ignore=["w"]).inputs) == ["x"]


def test_a_failed_output_loses_its_row_for_that_output_alone(frame):
    frame["z"] = ["failed", "eval err", "", *map(str, range(37))]
    problem = load_problem(frame, ["y", "z"])
    assert [sum(len(rows.y) for rows in problem.rows(name)) for name in "yz"] == [40, 37]
    assert "z: left out 3 rows with no value" in problem.notes


def test_a_missing_input_loses_its_row_and_is_counted(frame):
    frame.loc[3, "w"] = np.nan
    assert "left out 1 row with no number for an input: w" in load_problem(frame, ["y"]).notes


def test_an_ambiguous_input_stops_the_run_instead_of_vanishing(frame):
    with pytest.raises(UserError, match="milli"):
        load_problem(frame.assign(r="1M"), ["y"])


def test_a_test_table_is_matched_by_name_and_must_be_unseen(frame):
    problem = load_problem(frame[:30], ["y"], test=frame[28:][["y", "w", "x"]])
    np.testing.assert_array_equal(problem.test, frame[30:])
    assert problem.inputs[0].high == 29
    assert "test rows: left out 2 rows whose inputs were trained on" in problem.notes
    assert "x is outside the modelled range" in problem.notes[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "--target; the table has x, w, y"),
        ({"targets": ["gain"]}, "no column 'gain'; it has x, w, y"),
        ({"targets": ["y"], "inputs": ["y"]}, "both an input and a target"),
        ({"targets": ["x", "w", "y"]}, "no column to use as an input"),
    ],
)
def test_a_wrong_choice_of_columns_gets_a_message(frame, arguments, message):
    with pytest.raises(UserError, match=message):
        load_problem(frame, **arguments)


def test_values_too_large_to_square_are_refused(frame):
    with pytest.raises(UserError, match="y has values beyond the limit"):
        load_problem(frame.assign(y=1e200), ["y"])


def test_a_generated_folder_gives_ranges_units_and_failures(frame, tmp_path):
    frame = frame.assign(z=frame.y, never=np.nan)
    frame[:30].to_csv(tmp_path / "train.csv", index=False)
    frame[30:].to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "failures.csv").write_text(
        "set,row,output,kind,reason\ntrain,1,never,no crossing,a\ntest,2,never,no crossing,b\n"
    )
    description = {
        "format": 1,
        "name": "amp",
        "source": {"study": "amp.cir", "digest": "0"},
        "inputs": [{"name": n, "unit": "V", "low": -1, "high": 50} for n in "xw"],
        "outputs": [{"name": name, "unit": "Hz"} for name in ("y", "z", "never")],
        "seed": 0,
        "design": "lhs",
        "batches": {"train": [30], "test": [10]},
        "counts": {name: {"rows": 10, "failed": 0, "partial": 0} for name in ("train", "test")},
        "versions": {},
    }
    (tmp_path / "dataset.json").write_text(json.dumps(description))
    problem = load_problem(tmp_path)
    assert [(t.name, t.unit) for t in problem.targets] == [("y", "Hz"), ("z", "Hz")]
    assert (problem.inputs[0].low, problem.inputs[0].high, len(problem.test)) == (-1, 50, 10)
    assert problem.failures == [("never", "no crossing", 2, "a")]
    assert "never has a number in 0 training rows, too few to model" in problem.notes
    assert names(load_problem(tmp_path, ["y"]).inputs) == ["x", "w"]  # z would give y away
