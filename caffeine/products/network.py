"""A form laid out in arrays, with its value and every slope on a table of logarithms."""

from typing import NamedTuple

import numpy as np

from caffeine.products.form import Bracket, Form, Path, Product

LARGEST_LOG = 300.0


class State(NamedTuple):
    """Each array ends in an axis of rows."""

    value: np.ndarray
    pulls: np.ndarray  # for each term, the slope of the value by the term's logarithm
    totals: np.ndarray  # for each bracket, the logarithm of its sum


class Network:
    """Terms are numbered breadth first, so that those of a bracket are neighbours.

    The parameters are: the logarithm of each term's weight, the offset, each column's exponent in
    each term that has it, and each bracket's exponent.
    """

    def __init__(self, form: Form) -> None:
        self.form = form
        self.terms = list(form.terms)
        self.paths: list[Path] = [(place,) for place in range(len(form.terms))]
        self.brackets: list[tuple[int, slice]] = []  # the term that holds it, and its own terms
        bracket_exponents = []
        for owner, term in enumerate(self.terms):
            for index, (inner, exponent) in enumerate(term.brackets):
                self.brackets.append((owner, slice(len(self.terms), len(self.terms) + len(inner))))
                self.paths += [(*self.paths[owner], index, place) for place in range(len(inner))]
                self.terms += inner
                bracket_exponents.append(exponent)
        powers = [(t, *power) for t, term in enumerate(self.terms) for power in term.powers]
        self.holders = np.array([t for t, _, _ in powers], int)
        self.columns = np.array([column for _, column, _ in powers], int)
        self.signs = np.sign([[term.weight] for term in form.terms])
        self.offset = len(self.terms)
        self.exponents = slice(self.offset + 1, self.offset + 1 + len(powers))
        weights = np.log([abs(term.weight) for term in self.terms])
        self.start = np.array([*weights, form.offset, *(p[2] for p in powers), *bracket_exponents])

    def state(self, parameters: np.ndarray, logs: np.ndarray) -> State:
        """`logs` has a row for each column of the data."""
        matrix = np.zeros((len(self.terms), len(self.columns)))
        matrix[self.holders, np.arange(len(self.columns))] = parameters[self.exponents]
        terms = matrix @ logs[self.columns] + parameters[: self.offset, None]
        outer = parameters[self.exponents.stop :]
        pulls, totals = np.empty_like(terms), np.empty((len(self.brackets), logs.shape[1]))
        for index in reversed(range(len(self.brackets))):
            owner, inner = self.brackets[index]
            values = _exp(terms[inner])
            total = values.sum(axis=0)
            pulls[inner], totals[index] = values / total, np.log(total)
            terms[owner] += outer[index] * totals[index]
        roots = len(self.signs)
        value, pulls[:roots] = self._linked(terms[:roots])
        for exponent, (owner, inner) in zip(outer, self.brackets, strict=True):
            pulls[inner] *= exponent * pulls[owner]
        return State(value + parameters[self.offset], pulls, totals)

    def _linked(self, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        if self.form.link == "log":
            return roots[0], 1.0
        values = self.signs * _exp(roots)
        if self.form.link == "sum":
            return values.sum(axis=0), values
        return np.arctan(values).sum(axis=0), values / (1 + values * values)

    def weight_slopes(self, state: State) -> np.ndarray:
        """Of the value by each weight's logarithm, and by the offset."""
        return np.vstack([state.pulls, np.ones_like(state.value)])

    def slopes(self, state: State, logs: np.ndarray) -> np.ndarray:
        """Of the value by every parameter."""
        owners = [owner for owner, _ in self.brackets]
        by_exponent = state.pulls[self.holders] * logs[self.columns]
        return np.vstack(
            [self.weight_slopes(state), by_exponent, state.pulls[owners] * state.totals]
        )

    def column_slopes(self, parameters: np.ndarray, state: State) -> dict[int, np.ndarray]:
        """Of the value by the logarithm of each column that it uses."""
        each = parameters[self.exponents, None] * state.pulls[self.holders]
        return {int(c): each[self.columns == c].sum(axis=0) for c in np.unique(self.columns)}

    def form_at(self, parameters: np.ndarray) -> Form:
        exponents = iter(parameters[self.exponents].tolist())
        powers = [tuple((c, next(exponents)) for c, _ in term.powers) for term in self.terms]
        weights = _exp(parameters[: self.offset]).tolist()
        outer = parameters[self.exponents.stop :].tolist()

        def build(t: int) -> Product:
            term = self.terms[t]
            brackets = tuple(
                Bracket(tuple(map(build, range(inner.start, inner.stop))), exponent)
                for exponent, (owner, inner) in zip(outer, self.brackets, strict=True)
                if owner == t
            )
            weight = term.weight
            if parameters[t] != self.start[t]:
                weight = weights[t] if weight > 0 else -weights[t]
            return Product(powers[t], brackets, weight, term.free)

        roots = tuple(map(build, range(len(self.signs))))
        return Form(self.form.link, roots, float(parameters[self.offset]))


def value_of(form: Form, logs: np.ndarray) -> np.ndarray:
    network = Network(form)
    return network.state(network.start, logs).value


def typical_slopes(form: Form, logs: np.ndarray) -> dict[int, float]:
    """Of the form's value by each column that it uses: the mean size, with the usual sign."""
    network = Network(form)
    slopes = network.column_slopes(network.start, network.state(network.start, logs))
    return {c: float(np.copysign(np.abs(s).mean(), s.sum())) for c, s in slopes.items()}


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(np.maximum(logs, -LARGEST_LOG), LARGEST_LOG))
