"""Devices' operating points under the names that a designer uses, such as `gm_m1`."""

import functools
import re
from collections import Counter
from typing import NamedTuple

from pydantic import BaseModel

from pipeline.spice.cards import Card
from pipeline.spice.instances import Instance, instances_of
from pipeline.spice.operating import quantities_of
from pipeline.study.record import Record
from pipeline.study.study import Circuit

MAX_INSTANCES = 300  # of each bench


class Quantity(BaseModel):
    name: str
    unit: str


class Placed(NamedTuple):
    """An instance in a bench. `name` is unique in the study; `short` leaves out subcircuits."""

    bench: str
    instance: Instance
    name: str
    short: str


def placed_instances(circuit: Circuit) -> list[Placed]:
    return _placed(tuple({bench.source: bench.deck.circuit for bench in circuit.benches}.items()))


@functools.lru_cache(64)
def _placed(benches: tuple[tuple[str, tuple[Card, ...]], ...]) -> list[Placed]:
    """Names hold subcircuits only where needed to tell two apart, and any bench but the first."""
    taken: Counter[str] = Counter()
    placed = []
    for number, (source, cards) in enumerate(benches):
        instances = instances_of(cards)[:MAX_INSTANCES]
        uses = Counter(instance.label[-1] for instance in instances)
        bench = (source,) if number else ()
        for instance in instances:
            own = instance.label[-1:]
            name = _identifier(*bench, *(own if uses[own[0]] == 1 else instance.label))
            taken[name] += 1
            name += f"_{taken[name]}" * (taken[name] > 1)
            placed.append(Placed(source, instance, name, _identifier(*bench, *own)))
    return placed


def _identifier(*words: str) -> str:
    return re.sub(r"\W+", "_", "_".join(words).lower(), flags=re.ASCII).rstrip("_")


def quantity_name(parameter: str, element: str) -> str:
    return element if parameter == "value" else f"{parameter}_{element}"


def device_quantities(circuit: Circuit, record: Record) -> dict[str, float]:
    return {
        quantity_name(parameter, placed.name): value
        for placed in placed_instances(circuit)
        if placed.bench in record.runs
        for parameter, value in quantities_of(
            placed.instance, record.runs[placed.bench].devices
        ).items()
    }
