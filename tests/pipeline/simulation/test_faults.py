"""A fault costs one sample, and a deck runs no program unless it is allowed to."""

import math
import os
import signal
import threading
import time

import psutil
import pytest
from pytest import approx

from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

HANGS_BELOW_A_THIRD = "op\nwhile v(out) < 0.33\nlet x = 1\nend\nprint v(out)"


def test_gmin_stepping_gives_a_good_sample(divider, simulate):
    deck = divider(cards=".options noopiter\nd1 0 out diode\n.model diode d")
    assert simulate(deck, 3e3)[0].outputs == approx({"v(out)": 0.25})


@pytest.mark.parametrize("script", ["op\nprint v(out)", "tran 1u 9u\nmeas tran top max v(out)"])
def test_a_sample_that_diverges_never_has_the_numbers_of_the_one_before(divider, simulate, script):
    deck = divider(script, ".if (r > 2k)\nv2 in 0 2\n.endif")
    first, failed, last = simulate(deck, 1e3, 3e3, 1e3)
    assert (failed.outputs, failed.failure.kind) == ({}, "convergence")
    assert "singular" in failed.reason
    assert first.outputs == last.outputs != {}


def test_a_transient_that_stops_halfway_gives_no_numbers(divider, simulate):
    cards = "b1 x 0 v = (time > 5u && {r} > 2k) ? (v(x) > 0.5 ? 0 : 1) : 0"
    good, failed = simulate(divider("tran 1u 9u\nmeas tran top max v(out)", cards), 1e3, 3e3)
    assert good.outputs == approx({"top": 0.5})
    assert (failed.outputs, failed.failure.kind) == ({}, "convergence")


def test_a_deck_that_fails_to_load_does_not_break_the_next(divider, simulate):
    deck = divider(cards=".if (r > 2k)\nq1 out in 0 missing\n.endif")
    failed, good = simulate(deck, 3e3, 1e3)
    assert failed.failure.kind == "deck"
    assert good.outputs == approx({"v(out)": 0.5})


def test_a_sample_that_never_ends_times_out_and_the_rest_go_on(divider, simulate):
    hung, good = simulate(divider(HANGS_BELOW_A_THIRD), 3e3, 1e3, timeout=1)
    assert hung.failure.kind == "timeout"
    assert good.outputs == approx({"v(out)": 0.5})


@pytest.mark.parametrize("depth", [0, 1], ids=["worker", "its ngspice"])
def test_a_crash_costs_one_sample(divider, depth):
    with Simulations(load_study(divider(HANGS_BELOW_A_THIRD), ["r=1:2"]), jobs=1) as simulations:
        before = set(psutil.Process().children())
        simulations.attempt({"r": 1e3})
        (worker,) = set(psutil.Process().children()) - before
        while not worker.children() or worker.children()[0].status() == psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
        time.sleep(0.2)
        victim = [worker, *worker.children()][depth]
        threading.Timer(0.2, os.kill, [victim.pid, signal.SIGKILL]).start()
        assert simulations.attempt({"r": 3e3}).failure.kind == "crash"
        assert simulations.attempt({"r": 1e3}).outputs == approx({"v(out)": 0.5})


def test_a_script_that_prints_without_end_is_stopped(divider, simulate):
    (result,) = simulate(divider("op\nprint v(out)\nrepeat\necho again\nend"), 1e3, timeout=1)
    assert not result.outputs
    assert result.failure.kind in ("timeout", "deck")


def test_5000_transients_leave_memory_flat(divider):
    study = load_study(divider("tran 1u 2u\nmeas tran top max v(out)"), ["r=1:2"])
    before, sizes = set(psutil.Process().children()), []
    with Simulations(study, jobs=1) as simulations:
        for lap in range(11):
            results = simulations.rows({"r": 3e3 + 1e-9 * (455 * lap + i)} for i in range(455))
            assert [result.outputs["top"] for result in results] == approx([0.25] * 455)
            (worker,) = set(psutil.Process().children()) - before
            sizes.append(sum(p.memory_info().rss for p in [worker, *worker.children()]))
    assert max(sizes) - min(sizes) < 20e6


def study_of(write, cards, analysis, outputs):
    write(f"loop\n.param a=1\nv1 in 0 dc 0 ac 1\n{cards}\n.end\n")
    bench = f'[benches.b]\ndeck = "my.cir"\nanalyses = ["{analysis}"]\n'
    lines = [f'{name} = {{ measure = "{name}", of = "v(out)" }}' for name in outputs]
    return write("\n".join([bench, "[outputs]", *lines]), "study.toml")


def test_a_gain_under_one_has_no_fu_or_margin_but_keeps_its_gain(write, simulate):
    cards = "e1 x 0 in 0 {a}\nr1 x out 1k\nc1 out 0 1n"
    study = study_of(write, cards, "ac dec 20 1 1g", ["gain", "fu", "phase_margin"])
    (result,) = simulate(study, 0.1, name="a")
    assert result.outputs == approx({"gain": -20})
    assert list(result.failures) == ["fu", "phase_margin"]
    assert all(failure.reason for failure in result.failures.values())


def test_an_inverting_three_pole_loop_has_the_margin_of_its_closed_form(write, simulate):
    stages = [("in", "p", "{-a}"), ("p", "q", "1"), ("q", "out", "1")]
    cards = "\n".join(
        f"e{b} x{b} 0 {a} 0 {gain}\nr{b} x{b} {b} 1k\nc{b} {b} 0 1n" for a, b, gain in stages
    )
    results = simulate(study_of(write, cards, "ac dec 50 1 1g", ["phase_margin"]), 4, 27, name="a")
    wanted = [180 - 3 * math.degrees(math.acos(gain ** (-1 / 3))) for gain in (4, 27)]
    assert wanted[1] < 0 < wanted[0]
    assert [result.outputs["phase_margin"] for result in results] == approx(wanted, abs=0.05)
