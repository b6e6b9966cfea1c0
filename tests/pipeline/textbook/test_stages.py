import functools
import itertools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.stages import STAGES, is_textbook, simulated
from caffeine import Model, Scale
from caffeine.parsing import parse
from pipeline.baselines.chained import chained_process
from pipeline.textbook.chaining import find_chain
from pipeline.textbook.finding import find_textbook

ROWS, EFFORT = 70, 0.25


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    @functools.cache
    def stage(name):
        task = simulated(name, tmp_path_factory.mktemp("stage"), ROWS)
        return task, {output.name: find_textbook(task, output, EFFORT) for output in task.targets}

    return stage


@pytest.mark.parametrize("name", STAGES)
def test_gain_and_bandwidth_come_out_as_a_textbook_gives_them(stage, name):
    for output in ("gain", "bw"):
        model = stage(name)[1][output].model
        assert is_textbook(model, getattr(STAGES[name], output), output), str(model)


def test_the_symbolic_check_refuses_a_near_miss():
    names = ("gm_m1", "gds_m1", "rd")
    for text, verdict in (
        ("gm_m1*rd/(1 + gds_m1*rd)", True),
        ("gm_m1/(1.01*gds_m1 + 1/rd)", False),
    ):
        model = Model(parse(f"20*log10({text})", names), names, ((0, 1),) * 3, 0, 0, 0)
        assert is_textbook(model, STAGES["common source"].gain, "gain") is verdict


def test_the_meaning_says_which_way_to_move_each_device(stage):
    found = stage("five-transistor OTA")[1]["bw"]
    assert found.meaning.startswith("Set by cl, m")
    assert found.meaning.endswith(", or lower cl.")
    assert found.levers["cl"] == pytest.approx(-1)
    assert found.levers["gds_m1"] + found.levers["gds_m3"] == pytest.approx(1)
    assert {(item.name, item.unit) for item in found.quantities} == {
        ("gds_m1", "S"),
        ("gds_m3", "S"),
    }


def test_an_output_that_no_device_explains_is_said_to_have_no_equation(stage):
    task, _ = stage("common source")
    shuffled = np.random.default_rng(0).permutation(task.train.Y)
    found = find_textbook(
        replace(task, train=replace(task.train, Y=shuffled)), task.targets[0], 0.05
    )
    assert found.model is None
    assert found.meaning.startswith("No short equation over the device quantities fits")


def test_a_chain_predicts_unseen_designs_from_the_inputs_and_is_finite_in_the_box(stage):
    task, found = stage("cascode")
    chained, test = find_chain(task, found["gain"]), task.rows("gain")[1]
    chain = chained.chain
    assert chain.inputs == tuple(task.names)
    assert {"gm_m1", "gds_m1", "gds_m2"} <= {step.name for step in chain.steps}
    assert np.median(np.abs(chain.predict(test.X) - test.y)) < 0.02 * np.std(test.y)
    low, high = chain.enclosure()
    at_vertices = chain.predict(np.array([*itertools.product(*chain.bounds)]))
    assert -np.inf < low <= at_vertices.min() < at_vertices.max() <= high < np.inf
    assert chained.beats(np.full(ROWS, 1.0), Scale())
    assert not chained.beats(np.full(ROWS, 1e-4), Scale())


def test_a_chain_whose_weights_overflow_is_dropped(stage, monkeypatch):
    task, found = stage("cascode")
    monkeypatch.setattr("caffeine.products.table.to_digits", lambda value, _: value and np.inf)
    assert find_chain(task, found["gain"], effort=0.1) is None


def test_the_chained_process_predicts_the_test_rows(stage):
    task, found = stage("cascode")
    y = task.rows("bw")[1].y
    assert np.median(np.abs(chained_process(task, found["bw"]) / y - 1)) < 0.05
