"""Laws for the steps of a chain, and the tuning of all of them together against its result."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from caffeine.products.fitting import Rows
from caffeine.products.form import Form, Product, columns_in
from caffeine.products.laws import Grower, tunable, vague_prior
from caffeine.products.network import Network, State, value_of
from caffeine.products.robust import Prior, descend, miss

STEP_BENDS, RESULT_BENDS, CORRECTING_BENDS = 4, 6, 2
ROUNDS = 24
TUNING_STEPS = 8
SHARE = 0.2  # of the result's own miss, that one step's miss may add
FINEST = 2e-4
PRECISE = 5e-4  # a miss of the result that is not worth more nodes


class Cascade(NamedTuple):
    """`laws` gives some rows of a table of logarithms from earlier ones; `result` may use any."""

    laws: dict[int, Form]
    result: Form

    def filled(self, logs: np.ndarray) -> np.ndarray:
        """The table with each step as its law predicts it."""
        logs = logs.copy()
        for step in sorted(self.laws):
            logs[step] = value_of(self.laws[step], logs)
        return logs

    def predict(self, logs: np.ndarray) -> np.ndarray:
        return value_of(self.result, self.filled(logs))


class Builder:
    """The table's first `inputs` rows are given. `helpers` lists the steps that each may use."""

    def __init__(self, inputs: int, helpers: Mapping[int, Sequence[int]], effort: float) -> None:
        self.inputs, self.helpers = range(inputs), helpers
        self.rounds = max(4, round(ROUNDS * min(effort, 2)))

    def result(self, form: Form, rows: Rows, usable: Sequence[int]) -> Form:
        """`form` with its constants and exponents free, and grown, on the steps' true values."""
        return Grower(*rows, usable).grown(form, RESULT_BENDS, PRECISE, self.rounds).form

    def built(self, start: Cascade, rows: Rows) -> Cascade:
        """With a law for each step that is needed, going on from any that `start` has."""
        cascade = self._tuned(self._with_laws(start, rows), rows)
        known = [*self.inputs, *cascade.laws]
        grower = Grower(cascade.filled(rows.logs), rows.target, known)
        corrected = grower.grown(cascade.result, CORRECTING_BENDS, PRECISE, self.rounds // 4)
        return cascade._replace(result=corrected.form)

    def _with_laws(self, start: Cascade, rows: Rows) -> Cascade:
        logs, laws = rows.logs, {}
        tolerated = SHARE * max(miss(rows.target - value_of(start.result, logs)), PRECISE)
        slopes = typical_slopes(start.result, logs)
        while (step := max(slopes.keys() - laws.keys(), default=-1)) >= len(self.inputs):
            form = start.laws.get(step, Form("log", (Product(),)))
            enough = max(tolerated / (abs(slopes[step]) + 1e-9), FINEST)
            grower = Grower(logs, logs[step], [*self.inputs, *self.helpers.get(step, ())])
            laws[step] = grower.grown(form, STEP_BENDS, enough, self.rounds).form
            for column, slope in typical_slopes(laws[step], logs).items():
                slopes[column] = math.hypot(slopes.get(column, 0), slope * slopes[step])
        return Cascade(dict(sorted(laws.items())), start.result)

    def _tuned(self, cascade: Cascade, rows: Rows) -> Cascade:
        """Each law may move as far as its own rows allow, if the result is the better for it."""
        networks = [Network(form) for form in (*cascade.laws.values(), cascade.result)]
        free = [tunable(network) for network in networks]
        splits = np.cumsum([len(places) for places in free])[:-1]

        def spread_out(values: np.ndarray) -> list[np.ndarray]:
            wholes = [network.start.copy() for network in networks]
            for whole, places, part in zip(wholes, free, np.split(values, splits), strict=True):
                whole[places] = part
            return wholes

        def residuals_at(values: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
            logs, stages = rows.logs.copy(), []
            for step, network, own in zip(
                [*cascade.laws, None], networks, spread_out(values), strict=True
            ):
                stages.append(_Stage(step, network, own, network.state(own, logs)))
                if step is not None:
                    logs[step] = stages[-1].state.value
            return rows.target - stages[-1].state.value, lambda: _slopes(stages, logs)

        precisions = [
            Grower(rows.logs, rows.logs[step], ()).precision(network)
            for step, network in zip(cascade.laws, networks, strict=False)
        ]
        start = np.concatenate([n.start[places] for n, places in zip(networks, free, strict=True)])
        prior = Prior(
            start, block_diag(*precisions, RESULT_STIFFNESS * vague_prior(networks[-1]).precision)
        )
        values, _ = descend(residuals_at, start, TUNING_STEPS, prior)
        *laws, result = map(Network.form_at, networks, spread_out(values))
        return Cascade(dict(zip(cascade.laws, laws, strict=True)), result)


RESULT_STIFFNESS = 1.0


class _Stage(NamedTuple):
    step: int | None  # None for the result
    network: Network
    parameters: np.ndarray
    state: State


def _slopes(stages: list[_Stage], logs: np.ndarray) -> np.ndarray:
    """Of the result by every tunable parameter, by the chain rule from the last stage back."""
    pulls, parts = np.zeros_like(logs), []
    for step, network, parameters, state in reversed(stages):
        pull = 1.0 if step is None else pulls[step]
        parts.append(pull * network.slopes(state, logs)[tunable(network)])
        for column, slope in network.column_slopes(parameters, state).items():
            pulls[column] += pull * slope
    return np.vstack(parts[::-1])


def typical_slopes(form: Form, logs: np.ndarray) -> dict[int, float]:
    """Of the form's value by each column that it uses: the mean size, with the usual sign."""
    network = Network(form)
    slopes = network.column_slopes(network.start, network.state(network.start, logs))
    return {
        c: math.copysign(np.abs(slopes[c]).mean(), np.median(slopes[c]))
        for c in columns_in(form.terms)
    }
