"""The small-signal circuit, solved for any values of its quantities by nodal analysis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.spice.elements import EQUIVALENTS, Element, rails

LEAK = 1e-15  # siemens from every node to ground, so that none floats
# A branch's admittance is its value to the first of these powers, times s to the second.
_ADMITTANCES = {"S": (1, 0), "ohm": (-1, 0), "F": (1, 1), "H": (-1, -1)}


class _Branch(NamedTuple):
    """A current from one node of `across` to the other, driven by the voltage of `control`."""

    across: Sequence[str]
    control: Sequence[str]
    value: str | float
    power: int = 1
    order: int = 0


class SmallSignal:
    """`logs` always has a row for each of `names`, and a column for each design."""

    def __init__(self, elements: list[Element], names: Sequence[str]) -> None:
        still = rails(elements)
        moving = [e for e in elements if e.kind != "v" or not still.issuperset(e.nodes)]
        places = {name: place for place, name in enumerate(names)}
        branches = [b for element in moving for b in _branches(element)]
        branches = [b for b in branches if not isinstance(b.value, str) or b.value in places]
        self.nodes = sorted({node for element in moving for node in element.nodes} - still)
        others = {node for b in branches for node in (*b.across, *b.control)} - still
        self.unknowns = [*self.nodes, *sorted(others.difference(self.nodes))]
        self.across = self._incidence([b.across for b in branches])
        self.control = self._incidence([b.control for b in branches])
        self.powers, self.orders = np.array([(b.power, b.order) for b in branches]).reshape(-1, 2).T
        self.holds = np.array([places.get(str(b.value), -1) for b in branches])[
            :, None
        ] == np.arange(len(names))
        self.fixed = np.array([1.0 if isinstance(b.value, str) else b.value for b in branches])
        signals = [e for e in elements if e.ac]
        ends = [[_current(e)] if e.kind == "v" else e.nodes[::-1] for e in signals]
        self.drive = np.array([e.ac for e in signals]) @ self._incidence(ends)
        self.driven_by_current = all(e.kind == "i" for e in signals)

    def _incidence(self, pairs: Sequence[Sequence[str]]) -> np.ndarray:
        """A row for each pair: 1 at its first unknown, and -1 at its second."""
        places = {name: place for place, name in enumerate(self.unknowns)}
        matrix = np.zeros((len(pairs), len(places)))
        for row, pair in zip(matrix, pairs, strict=True):
            for name, sign in zip(pair, (1, -1), strict=False):
                if name in places:
                    row[places[name]] += sign
        return matrix

    def voltages(self, logs: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """Designs x frequencies x nodes. `frequencies` has a row for each design."""
        return np.linalg.solve(self._matrices(logs, frequencies), self.drive)[
            ..., : len(self.nodes)
        ]

    def sensitivities(self, logs: np.ndarray, frequencies: np.ndarray, node: int) -> np.ndarray:
        """Of the node's log voltage by each log value, at one frequency for each design."""
        matrices = self._matrices(logs, frequencies[:, None])[:, 0]
        voltages = np.linalg.solve(matrices, self.drive)
        adjoint = np.linalg.solve(matrices.transpose(0, 2, 1), np.eye(len(self.unknowns))[node])
        admittances = self._sizes(logs) * (2j * np.pi * frequencies[:, None]) ** self.orders
        changes = (adjoint @ self.across.T) * (voltages @ self.control.T) * admittances
        return (-changes * self.powers @ self.holds / voltages[:, node, None]).T

    def _sizes(self, logs: np.ndarray) -> np.ndarray:
        return (self.fixed * np.exp(logs.T @ self.holds.T)) ** self.powers

    def _matrices(self, logs: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        sizes, omega = self._sizes(logs), 2 * np.pi * frequencies[..., None, None]

        def stamped(order: int) -> np.ndarray:
            chosen = self.orders == order
            return ((self.across[chosen].T * sizes[:, None, chosen]) @ self.control[chosen])[
                :, None
            ]

        matrices = np.empty((*frequencies.shape, len(self.unknowns), len(self.unknowns)), complex)
        matrices.real = stamped(0) + LEAK * np.eye(len(self.unknowns))
        matrices.imag = stamped(1) * omega - stamped(-1) / omega
        return matrices


def _current(source: Element) -> str:
    """The unknown current of a voltage source. No node's name holds a space."""
    return f"{source.name} current"


def _branches(element: Element) -> list[_Branch]:
    if element.kind in "ve":
        own, ends = [_current(element)], element.nodes[:2]
        branches = [_Branch(ends, own, 1.0), _Branch(own, ends, 1.0)]
        if element.kind == "e" and "value" in element.values:
            branches.append(_Branch(own, element.at("ba"), element.values["value"]))
        return branches
    return [
        _Branch(
            element.at(p.across), element.at(p.control or p.across), value, *_ADMITTANCES[p.unit]
        )
        for name, value in element.values.items()
        if (p := EQUIVALENTS[element.kind].parameters[name]).unit in _ADMITTANCES
    ]
