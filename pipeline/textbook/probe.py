"""Finding the node and the reading of the small-signal circuit that give an output.

Across sampled designs, quantities move together, so an equation can fit through ones that have no
effect. With the circuit in hand, each can be moved alone: causes stay and coincidences go.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from caffeine.products.goal import Goal
from pipeline.textbook import readings
from pipeline.textbook.readings import SWEPT, Reading, Sort, Taken
from pipeline.textbook.smallsignal import SmallSignal

MOST_UNKNOWNS = 80
DESIGNS_TRIED = 24
SWEEP = np.log(np.outer(10.0 ** np.arange(-2, 12), [1, 1.4, 2, 3, 5, 7]).ravel())
MATCH = 0.25  # the most that a reading may miss by, as a share of the output's own spread
OFFSET_COST = 0.02  # of a constant factor between the two: half of a differential output, say
TIE = 0.95  # a later reading must miss by less than this share of an earlier one
REFINEMENTS = (0.15, 0.02)  # how far to either side of a crossing the sweep gains points


class Probe(NamedTuple):
    """On the scale of `goal`, the output is a constant plus `sign` times `reading` of `node`."""

    circuit: SmallSignal
    node: int
    reading: Reading
    sweep: np.ndarray
    sign: float
    goal: Goal

    def take(self, logs: np.ndarray) -> Taken:
        """For each design, with the sweep made finer around the place of the reading."""
        axis = np.tile(self.sweep, (logs.shape[1], 1))
        voltages = self.circuit.voltages(logs, np.exp(axis))[..., self.node]
        for reach in REFINEMENTS if len(self.sweep) > 1 else ():
            _, place = self.reading(readings.logarithm(voltages), axis)
            added = np.nan_to_num(place)[:, None] + [-reach, reach]
            more = self.circuit.voltages(logs, np.exp(added))[..., self.node]
            order = np.argsort(axis := np.hstack([axis, added]))
            axis = np.take_along_axis(axis, order, 1)
            voltages = np.take_along_axis(np.hstack([voltages, more]), order, 1)
        value, place = self.reading(readings.logarithm(voltages), axis)
        return self.sign * value, place

    def sensitivities(self, logs: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Of the reading by each log value, for each design; `places` are from `take`."""
        step = 1e-3
        here = self.circuit.sensitivities(logs, np.exp(places), self.node)
        if self.reading in (readings.level, readings.peak):
            return self.sign * here.real
        pair = self.circuit.voltages(logs, np.exp(places[:, None] + [0, step]))[..., self.node]
        slope = np.log(pair[:, 1] / pair[:, 0]) / step
        if self.reading is readings.level_at_inversion:
            return self.sign * (here - slope * here.imag / slope.imag).real
        if self.reading is readings.phase_at_unity:
            return self.sign * (here - slope * here.real / slope.real).imag
        if self.reading is readings.unity_gain:
            return -self.sign * here.real / slope.real
        plateau = readings.level if self.reading in _FROM_THE_START else readings.peak
        _, top = self._replace(reading=plateau).take(logs)
        level = self.circuit.sensitivities(logs, np.exp(top), self.node).real
        corner = (level - here.real) / slope.real
        return self.sign * (corner + level * (self.reading is readings.gain_bandwidth))


_FROM_THE_START = readings.bandwidth, readings.gain_bandwidth


def find_probe(
    circuits: Sequence[SmallSignal],
    logs: np.ndarray,
    y: np.ndarray,
    goals: Sequence[tuple[Sort, Goal]],
) -> Probe | None:
    """The probe that follows y best on any of `goals`, if one follows it at all."""
    best, found = MATCH / TIE, None
    for circuit in circuits:
        if circuit.drive.any() and len(circuit.unknowns) <= MOST_UNKNOWNS:
            for miss, probe in _candidates(
                circuit, logs[:, :DESIGNS_TRIED], y[:DESIGNS_TRIED], goals
            ):
                if miss < TIE * best:
                    best, found = miss, probe
    return found


def _candidates(
    circuit: SmallSignal, logs: np.ndarray, y: np.ndarray, goals: Sequence[tuple[Sort, Goal]]
) -> Iterator[tuple[float, Probe]]:
    """The best node for each reading, goal and sign, with its miss."""
    voltages = circuit.voltages(logs, np.exp(np.tile(SWEEP, (len(y), 1))))
    response = readings.logarithm(voltages.transpose(2, 0, 1))
    axis = np.broadcast_to(SWEEP, response.shape)
    taken: list[tuple[Reading, Taken]]
    taken = [(readings.level, (response.real[..., k], axis[..., k])) for k in range(len(SWEEP))]
    taken += [(reading, reading(response, axis)) for reading in SWEPT]
    for sort, goal in goals:
        target = np.nan_to_num(goal.target(y))
        spread = np.clip(np.median(np.abs(target - np.median(target))), 1e-12, 1)
        for reading, (values, places) in taken:
            for sign in (1.0, -1.0) if SWEPT.get(reading, "level") == sort else ():
                misses = _misses(target - sign * values, sort != "phase") / spread
                node = int(misses.argmin())
                if misses[node] < MATCH:
                    sweep = _sweep(reading, places[node])
                    yield misses[node], Probe(circuit, node, reading, sweep, sign, goal)


def _misses(differences: np.ndarray, offset_counts: bool) -> np.ndarray:
    """For each row, the typical difference once a constant is taken out. NaN is a large one."""
    differences = np.where(
        np.isnan(differences), 1e3 * (1 + np.arange(differences.shape[1])), differences
    )
    offsets = np.median(differences, axis=1, keepdims=True)
    typical = np.quantile(np.abs(differences - offsets), 0.6, axis=1)
    return typical + OFFSET_COST * offset_counts * np.abs(offsets[:, 0])


def _sweep(reading: Reading, places: np.ndarray) -> np.ndarray:
    if reading is readings.level:
        return places[:1]
    decade = math.log(10)
    low, high = np.nanmin(places) - 2 * decade, np.nanmax(places) + 1.5 * decade
    return np.concatenate(
        [np.arange(SWEEP[0], low, 1.5 * decade), np.arange(low, high, decade / 2)]
    )
