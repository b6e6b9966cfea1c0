import numpy as np
import pytest

from pipeline.spice.elements import Element
from pipeline.textbook import readings
from pipeline.textbook.choosing import best_choice
from pipeline.textbook.dimensions import goals_for, sort_of
from pipeline.textbook.evidence import evidence_for
from pipeline.textbook.probe import SWEEP, Probe, find_probe
from pipeline.textbook.smallsignal import SmallSignal

USUAL = {
    "g1": 1e-3,
    "r1": 1e5,
    "c1": 1e-10,
    "g2": 1e-3,
    "r2": 2e3,
    "c2": 1e-11,
    "r3": 1e3,
    "c3": 1e-12,
}
NODES = {"1": ["a", "0"], "2": ["b", "0"], "r3": ["b", "out"], "c3": ["out", "0"]}
CONTROLS = {"g1": ["in", "0"], "g2": ["a", "0"]}
ELEMENTS = [Element(name="vin", kind="v", nodes=["in", "0"], ac=1)] + [
    Element(
        name=n,
        kind=n[0],
        nodes=NODES.get(n, NODES.get(n[1])) + CONTROLS.get(n, []),
        values={"value": n},
    )
    for n in USUAL
]
CIRCUIT = SmallSignal(ELEMENTS, list(USUAL))
LOGS = np.log([*USUAL.values()])[:, None] + 0.3 * np.random.default_rng(0).normal(size=(8, 40))
g1, r1, c1, g2, r2, c2, r3, c3 = np.exp(LOGS)


@pytest.mark.parametrize(
    "reading",
    [r for r in readings.SWEPT if r is not readings.lower_corner],
    ids=lambda r: r.__name__,
)
def test_sensitivities_agree_with_differences(reading):
    probe, logs = Probe(CIRCUIT, CIRCUIT.nodes.index("out"), reading, SWEEP, -1, None), LOGS[:, :2]
    steps = 0.01 * np.eye(len(logs))[..., None]
    differences = [(probe.take(logs + s)[0] - probe.take(logs - s)[0]) / 0.02 for s in steps]
    expected = pytest.approx(np.array(differences), abs=0.02)
    assert probe.sensitivities(logs, probe.take(logs)[1]) == expected


@pytest.mark.parametrize(
    ("y", "nodes", "is_in_decibels"),
    [(20 * np.log10(g1 * r1 * g2 * r2), "b out", True), (-g1 * r1, "a", False)],
)
def test_an_output_with_no_unit_is_recognised(y, nodes, is_in_decibels):
    goals = [(sort_of(goal), goal) for goal in goals_for("", y) if sort_of(goal)]
    probe = find_probe([CIRCUIT], LOGS, y, goals)
    assert CIRCUIT.nodes[probe.node] in nodes.split()
    assert (probe.reading, probe.goal.decibels) == (readings.level, is_in_decibels)


def test_an_output_that_is_no_reading_has_no_probe():
    y = g1 * r3 * c3 / c2
    assert find_probe([CIRCUIT], LOGS, y, [("level", *goals_for("V/V", y))]) is None


def test_a_quantity_that_only_moves_with_the_cause_is_not_used():
    columns = dict(zip(USUAL, np.exp(LOGS), strict=True)) | {"r3": r1, "r2": r1}
    evidence = evidence_for(ELEMENTS, columns, 1e-6 / (2 * np.pi * r1 * c1), "MHz")
    choice = best_choice(evidence, 0.1)
    (term,) = choice.plain.form.terms
    assert {choice.evidence.roles[column].name: e for column, e in term.powers} == {
        "r1": -1,
        "c1": -1,
    }
    assert term.weight == 1 / (2 * np.pi)
