import json

import numpy as np
import pandas as pd
import pytest

from pipeline.errors import UserError
from pipeline.modelling.loading import load_task
from pipeline.store.origin import Selection


def load(data, targets=(), test=None, **selection):
    return load_task(data, Selection(targets=targets, **selection), test)


@pytest.fixture
def frame():
    x = np.arange(40.0)
    return pd.DataFrame({"x": x, "w": 1 + x % 7, "y": x**2})


def names(items):
    return [item.name for item in items]


def test_a_quarter_is_held_out_and_repeats_stay_on_one_side(frame):
    frame = frame.drop(columns="w")
    task = load(pd.concat([frame, frame]), ["y"])
    assert (len(task.train), len(task.test)) == (60, 20)
    assert not set(task.train.X[:, 0]) & set(task.test.X[:, 0])
    assert load(frame, ["y"], seed=1).digest() != load(frame, ["y"]).digest()


def test_a_tiny_table_is_all_trained_on(frame):
    task = load(frame[:4], ["y"])
    assert (len(task.train), len(task.test)) == (4, 0)
    assert "held out no test rows" in task.notes[0]


def test_index_and_notes_columns_are_left_out_and_named(frame, tmp_path):
    frame.assign(Run=frame.x + 1, notes=["see 2", ""] * 20).to_csv(tmp_path / "t.csv")
    task = load(tmp_path / "t.csv", ["y"])
    assert names(task.inputs) == ["x", "w"]
    assert task.digest() == load(frame, ["y"]).digest()
    assert task.notes[1:3] == [
        "left out the column 'Run': it numbers the rows (--input keeps it)",
        "left out the column 'notes': it is mostly text or empty",
    ]


def test_a_drain_current_is_no_index(frame):
    assert "id" in names(load(frame.assign(id=10 * (frame.x * 17 % 41)), ["y"]).inputs)


def test_the_user_chooses_the_inputs(frame):
    assert names(load(frame, ["y"], inputs=["W"]).inputs) == ["w"]
    assert names(load(frame, ["y"], ignore=["w"]).inputs) == ["x"]


def test_a_failed_output_loses_its_row_for_that_output_alone(frame):
    frame["z"] = ["failed", "eval err", "", *map(str, range(37))]
    task = load(frame, ["y", "z"])
    assert [sum(len(rows.y) for rows in task.rows(name)) for name in "yz"] == [40, 37]
    assert "z: left out 3 rows with no value" in task.notes


def test_a_missing_input_loses_its_row_and_is_counted(frame):
    frame.loc[3, "w"] = np.nan
    assert "left out 1 row with no number for an input: w" in load(frame, ["y"]).notes


def test_an_ambiguous_input_stops_the_run_instead_of_vanishing(frame):
    with pytest.raises(UserError, match="milli"):
        load(frame.assign(r="1M"), ["y"])


def test_a_test_table_is_matched_by_name_and_must_be_unseen(frame):
    task = load(frame[:30], ["y"], test=frame[28:][["y", "w", "x"]])
    np.testing.assert_array_equal(np.hstack([task.test.X, task.test.Y]), frame[30:])
    assert task.inputs[0].high == 29
    assert "test rows: left out 2 rows whose inputs were trained on" in task.notes
    assert "x is outside the modelled range" in task.notes[-1]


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
        load(frame, **arguments)


def test_values_too_large_to_square_are_refused(frame):
    with pytest.raises(UserError, match="y has values beyond the limit"):
        load(frame.assign(y=1e200), ["y"])


def test_a_generated_folder_gives_ranges_and_units(frame, tmp_path):
    frame = frame.assign(z=frame.y, never=np.nan)
    frame[:30].to_csv(tmp_path / "train.csv", index=False)
    frame[30:].to_csv(tmp_path / "test.csv", index=False)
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
    task = load(tmp_path)
    assert [(t.name, t.unit) for t in task.targets] == [("y", "Hz"), ("z", "Hz")]
    assert (task.inputs[0].low, task.inputs[0].high, len(task.test)) == (-1, 50, 10)
    assert "never has a number in 0 training rows, too few to model" in task.notes
    assert names(load(tmp_path, ["y"]).inputs) == ["x", "w"]  # z would give y away


def test_a_definition_is_an_input_or_a_target_by_what_it_uses(frame):
    task = load(frame, ["twice"], define=["xw=x*w", "twice=2*y"], ignore=["y"])
    assert task.offered == ["x", "w", "xw"] and task.names == ["x", "w"]
    np.testing.assert_array_equal(task.train.Y[:, 0], 2 * task.train.X[:, 0] ** 2)


def test_a_filter_takes_rows_from_training_and_testing_alike(frame):
    task = load(frame, ["y"], where=["y >= 0.1k", "w != 3"])
    kept = np.concatenate([rows.y for rows in task.rows("y")])
    assert sorted(kept) == sorted(frame.y[(frame.y >= 100) & (frame.w != 3)])


def test_a_filter_can_name_a_text(frame):
    task = load(frame.assign(corner=["tt", "ss"] * 20), ["y"], where=["corner==SS"])
    assert (task.rows("y")[0].X[:, 0] % 2 == 1).all()


def test_weights_are_no_input_and_rows_of_no_weight_go(frame):
    task = load(frame.assign(w=frame.w - 1), ["y"], weight="w")
    assert task.names == ["x"] and len(task.train) + len(task.test) == 34
    np.testing.assert_array_equal(task.train.weights, task.train.X[:, 0] % 7)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"define": ["x*w"]}, "NAME=FORMULA"),
        ({"define": ["x=2*w"]}, "already has a column 'x'"),
        ({"define": ["k=2*ww"]}, "did you mean w"),
        ({"where": ["x+1"]}, "needs a comparison"),
        ({"where": ["x>99"]}, "too few to model"),
        ({"weight": "x-5"}, "0 or more"),
        ({"units": ["q=V"]}, "COLUMN=UNIT"),
    ],
)
def test_a_wrong_formula_gets_a_message(frame, selection, message):
    with pytest.raises(UserError, match=message):
        load(frame, ["y"], **selection)


def test_a_sweep_is_tested_on_whole_levels():
    grid = np.meshgrid(np.linspace(1, 2, 25), [1.0, 2.5, 5.0], [10.0, 30.0, 90.0])
    a, b, c = (axis.ravel() for axis in grid)
    task = load({"a": a, "b": b, "c": c, "y": a * b / c}, ["y"])
    assert len(task.test) and not set(task.test.X[:, 0]) & set(task.train.X[:, 0])
    assert task.coarse == {1: 2.5, 2: 30.0}
