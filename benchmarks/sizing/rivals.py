"""General optimisers. Each runs until its `Task` raises `Finished`, or it gives up."""

import warnings

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize

from benchmarks.sizing.task import Task

_DIFFERENCE = 0.003  # of a range
_RADIUS = 0.25


def slsqp(task: Task, start: np.ndarray, seed: int) -> None:
    """Forward differences, of a whole step for an integer. Begun again while that moves it."""

    def slopes(x: np.ndarray) -> np.ndarray:
        x, rows = task.snapped(x), []
        for i, axis in enumerate(np.eye(len(x))):
            step = _DIFFERENCE if x[i] <= 1 - _DIFFERENCE else -_DIFFERENCE
            while (moved := task.snapped(x + step * axis))[i] == x[i]:
                step *= 1.5
            rows.append((task.terms(moved) - task.terms(x)) / (moved[i] - x[i]))
        return np.ascontiguousarray(np.transpose(rows))

    spent = -1
    while task.spent > spent:
        spent = task.spent
        start = minimize(
            task.cost,
            start,
            jac=lambda x: slopes(x)[0],
            method="SLSQP",
            bounds=[(0, 1)] * len(start),
            constraints={"type": "ineq", "fun": task.margins, "jac": lambda x: slopes(x)[1:]},
            options={"maxiter": 1000, "ftol": 1e-5},
        ).x


def cobyqa(task: Task, start: np.ndarray, seed: int) -> None:
    minimize(
        task.cost,
        start,
        method="COBYQA",
        bounds=[(0, 1)] * len(start),
        constraints=NonlinearConstraint(task.margins, 0, np.inf),
        options={"initial_tr_radius": _RADIUS, "final_tr_radius": 1e-4, "maxfev": 10**6},
    )


def cma_es(task: Task, start: np.ndarray, seed: int) -> None:
    """With an exact penalty, and restarts."""
    import cma

    def penalised(x: np.ndarray) -> float:
        return task.cost(x) + 10 * np.maximum(-task.margins(x), 0).sum()

    options = {"bounds": [0, 1], "seed": seed + 1, "verbose": -9}
    cma.fmin2(penalised, start, _RADIUS, options, restarts=9)


def bayesian(task: Task, start: np.ndarray, seed: int) -> None:
    """Optuna's Gaussian processes: one for the objective, each spec, and the checks together."""
    import optuna

    names = [str(i) for i in range(len(start))]

    def position(trial: optuna.trial.BaseTrial) -> np.ndarray:
        return np.array([trial.params[name] for name in names])

    def cost(trial: optuna.Trial) -> float:
        return task.cost(np.array([trial.suggest_float(name, 0, 1) for name in names]))

    def violations(trial: optuna.trial.FrozenTrial) -> list[float]:
        specs, checks = np.split(task.margins(position(trial)), [task.spec_count])
        return [*-specs, *([-checks.min()] if len(checks) else [])]

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    warnings.simplefilter("ignore")
    sampler = optuna.samplers.GPSampler(
        seed=seed, constraints_func=violations, deterministic_objective=True
    )
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial(dict(zip(names, start.tolist(), strict=True)))
    study.optimize(cost)


RIVALS = {"SLSQP": slsqp, "COBYQA": cobyqa, "CMA-ES": cma_es, "Bayesian": bayesian}
SEEDED = ("CMA-ES", "Bayesian")
