"""Tuning a chain as a whole, against its result."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from caffeine.products.fitting import Rows
from caffeine.products.form import Form
from caffeine.products.laws import Grower, tunable, vague_prior
from caffeine.products.network import Network, State
from caffeine.products.robust import Prior, descend

STEPS = 6


class _Stage(NamedTuple):
    step: int | None  # the row that it gives; None for the result
    network: Network
    free: np.ndarray
    precision: np.ndarray

    def whole(self, values: np.ndarray) -> np.ndarray:
        parameters = self.network.start.copy()
        parameters[self.free] = values
        return parameters


def tuned_together(
    laws: Mapping[int, Form], result: Form, rows: Rows, keep_shape: bool
) -> tuple[dict[int, Form], Form]:
    """Each law may move as far as its own rows allow, if the result is the better for it.

    With `keep_shape`, the result changes only in the weights that were free already.
    """
    stages = []
    for step, law in laws.items():
        network = Network(law)
        precision = Grower(rows.logs, rows.logs[step], ()).precision(network)
        stages.append(_Stage(step, network, tunable(network), precision))
    stages.append(_last_stage(Network(result), keep_shape))
    splits = np.cumsum([len(stage.free) for stage in stages])[:-1]

    def residuals_at(values: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        logs, states = rows.logs.copy(), []
        wholes = list(map(_Stage.whole, stages, np.split(values, splits)))
        for stage, parameters in zip(stages, wholes, strict=True):
            states.append(stage.network.state(parameters, logs))
            if stage.step is not None:
                logs[stage.step] = states[-1].value
        return rows.target - states[-1].value, lambda: _slopes(stages, wholes, states, logs)

    start = np.concatenate([stage.network.start[stage.free] for stage in stages])
    prior = Prior(start, block_diag(*(stage.precision for stage in stages)))
    parts = np.split(descend(residuals_at, start, STEPS, prior)[0], splits)
    *tuned, last = (s.network.form_at(s.whole(part)) for s, part in zip(stages, parts, strict=True))
    return dict(zip(laws, tuned, strict=True)), last


def _last_stage(network: Network, keep_shape: bool) -> _Stage:
    if not keep_shape:
        return _Stage(None, network, tunable(network), vague_prior(network).precision)
    free = np.flatnonzero([term.free for term in network.terms])
    return _Stage(None, network, free, np.eye(len(free)))


def _slopes(
    stages: list[_Stage], wholes: list[np.ndarray], states: list[State], logs: np.ndarray
) -> np.ndarray:
    """Of the result by every free parameter, by the chain rule from the last stage back."""
    pulls, parts = np.zeros_like(logs), []
    for stage, parameters, state in list(zip(stages, wholes, states, strict=True))[::-1]:
        pull = 1.0 if stage.step is None else pulls[stage.step]
        parts.append(pull * stage.network.slopes(state, logs)[stage.free])
        for column, slope in stage.network.column_slopes(parameters, state).items():
            pulls[column] += pull * slope
    return np.vstack(parts[::-1])
