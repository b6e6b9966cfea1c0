"""Whether two records say the same."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.spice.failure import Failure
from pipeline.study.record import Record
from pipeline.study.study import Study

RELATIVE = 1e-6  # equal circuits give equal digits; this allows for another order of nodes
FLOOR = 1e-12  # of a node's voltage or a branch's current

Numbers = dict[tuple[str, ...], Any]


def agree(one: Record, other: Record) -> bool:
    """In every result, and in each vector that both have kept."""
    if one.failure or other.failure:
        return bool(one.failure and other.failure)
    results = [dict(_results(record)) for record in (one, other)]
    vectors = [dict(_vectors(record)) for record in (one, other)]
    return (
        results[0].keys() == results[1].keys()
        and _are_close(results, RELATIVE, 0)
        and _are_close(vectors, RELATIVE, FLOOR)
    )


def is_unmoved(study: Study, one: Record, other: Record) -> bool:
    """Whether no digit differs. Where a script alters the circuit, only outputs count.

    There a value may act on an early analysis, and be overruled before the one that is reported.
    """
    if one.failure or other.failure:
        return bool(one.failure and other.failure)
    benches = study.benches
    alters = any(card.keyword.startswith("alter") for b in benches for card in b.deck.commands)
    asked = {signal for bench in benches for m in bench.measurements for signal in m.signals}
    found: list[Numbers] = []
    for record in (one, other):
        vectors = {k: v for k, v in _vectors(record) if not alters or k[-1] in asked}
        devices: Numbers = {(s, k): v for s, r in record.runs.items() for k, v in r.devices.items()}
        results = dict(_results(record))
        is_blind = any(isinstance(value, Failure) for value in results.values())
        found.append(results | vectors | (devices if is_blind or not alters else {}))
    return found[0].keys() == found[1].keys() and _are_close(found, 0, 0)


def _results(record: Record) -> Iterator[tuple[tuple[str, ...], Any]]:
    for source, run in record.runs.items():
        yield from (((source, name), value) for name, value in (run.results | run.measured).items())


def _vectors(record: Record) -> Iterator[tuple[tuple[str, ...], Any]]:
    for source, run in record.runs.items():
        for analysis, plot in run.plots.items():
            yield from (((source, analysis, name), vector) for name, vector in plot.items())


def _are_close(pair: list[Numbers], relative: float, floor: float) -> bool:
    one, other = pair
    return all(_is_close(one[key], other[key], relative, floor) for key in one.keys() & other)


def _is_close(one: Any, other: Any, relative: float, floor: float) -> bool:
    if isinstance(one, Failure) or isinstance(other, Failure):
        return isinstance(one, Failure) and isinstance(other, Failure)
    is_alike = np.shape(one) == np.shape(other)
    return is_alike and np.allclose(one, other, relative, floor, equal_nan=True)
