"""A whole run: generations until the budget or the target, the tube's schedule, and the front."""

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np

from caffeine.engine.archive import undominated
from caffeine.engine.data import EXACT, Problem
from caffeine.engine.packing import unpack
from caffeine.engine.search import Outcome, Settings
from caffeine.expression import evaluate
from caffeine.papers.evolution import Progress
from caffeine.papers.fitness import Criterion, reach, share_inside
from caffeine.papers.plan import MAX_ROWS, Plan
from caffeine.papers.population import Population
from caffeine.papers.pruning import harvest
from caffeine.tube import Tube

GENERATIONS = 500
# After an exact fit or the last tube, generations in which to find a simpler one.
_TIDYING = 30
# A row this many times further off than most is left out of the final weights.
_WILD = 3.0
# The rows that a node must bring into the tube, for its model to be the judge of wild rows.
_ROWS_A_NODE = 0.25


class Schedule:
    """Narrows the tube while the fittest individual has enough of the rows inside it."""

    def __init__(self, tube: Tube, span: float) -> None:
        self.tube, self.span, self.adaptations = tube, span, 0

    @property
    def radius(self) -> float:
        return self.tube.radius(self.adaptations)

    def follow(self, population: Population) -> bool:
        """Returns whether the last tube has been met."""
        if population.scores["loss"][0] == math.inf:
            return False
        before, misses = self.adaptations, population.misses(0)

        def share_within(radius: float) -> float:
            return share_inside(misses, population.fitter.weights, radius * self.span)

        self.adaptations = self.tube.narrowed(before, share_within)
        if self.adaptations > before:
            population.judge_by(population.criterion._replace(radius=self.radius * self.span))
        return self.tube.is_met(share_within(self.radius))


def run(problem: Problem, settings: Settings, plan: Plan) -> Outcome:
    span, tube = problem.span / plan.data.unit or 1.0, settings.tube
    criterion = Criterion(bool(plan.evolution.linear_weights), 0.0, 1.0)
    if tube:
        criterion = criterion._replace(radius=tube.radius(0) * span, keep=tube.kept_share)
    population = Population(plan, criterion, np.random.default_rng(settings.seed))
    try:
        _evolve(population, settings, span)
        interrupted = False
    except KeyboardInterrupt:
        interrupted = True
    inliers = _inliers(problem, population) if tube else None
    data = plan.data
    if inliers is not None:
        weighted = replace(problem, weights=problem.weights * inliers)
        data = weighted.normalised(MAX_ROWS, plan.evolution.scale_inputs)
    models = [population.model(index) for index in _trade_off(population.scores)]
    archive = harvest(models, data, plan.limits, plan.evolution.prune)
    return Outcome(archive, interrupted, inliers, plan.evolution.scale_inputs)


def _evolve(population: Population, settings: Settings, span: float) -> None:
    evolution = population.plan.evolution
    last = math.inf if settings.max_time else GENERATIONS * settings.effort
    if evolution.generations is not None:
        last = evolution.generations * settings.effort
    tidying = 0 if evolution.objectives == "error" or evolution.target_error else _TIDYING
    schedule = Schedule(settings.tube, span) if settings.tube else None
    target = max(((evolution.target_error or 0.0) * span) ** 2, EXACT)
    population.found()
    if population.is_barren:
        raise ValueError(
            "the grammar gives no expression that is finite over the inputs' ranges "
            "and within the limits on codons, nesting, terms and exponents"
        )
    for generation in itertools.count():
        met = schedule.follow(population) if schedule else population.scores["loss"][0] <= target
        if evolution.observer:
            loss, predict = float(population.scores["loss"][0]), partial(_predict, population, 0)
            error, radius = (loss, schedule.radius) if schedule else (math.sqrt(loss) / span, None)
            evolution.observer(Progress(generation, error, radius, population.fitted, predict))
        if met:
            last = min(last, generation + tidying)
        if generation <= 1:  # Until now, kernels may have been compiling.
            time_spent = settings.start_clock()
        if generation >= last or time_spent() >= 1:
            return
        population.advance()


def _trade_off(scores: np.ndarray) -> np.ndarray:
    """The individuals that are best for their complexity, or for their size."""
    orders = (np.lexsort((scores["loss"], scores[cost])) for cost in ("complexity", "size"))
    return np.union1d(*(order[undominated(scores["loss"][order])] for order in orders))


def _predict(population: Population, index: int, X: np.ndarray) -> np.ndarray:
    if population.scores["loss"][index] == math.inf:
        return np.full(len(X), math.nan)
    data = population.plan.data
    expression = unpack(population.model(index), np.abs(data.inputs.scale))
    with np.errstate(all="ignore"):
        predicted = evaluate(expression, (np.asarray(X, float) / data.inputs.scale).T)
    return np.broadcast_to(predicted * data.unit, len(X))


def _inliers(problem: Problem, population: Population) -> np.ndarray | None:
    """The rows that a good but plain individual does not miss by far.

    The fittest would not do: it may spend a basis on each wild row.
    """
    scores, (_, radius, keep) = population.scores, population.criterion
    if not np.isfinite(scores["loss"]).any():
        return None
    price = _ROWS_A_NODE / min(len(problem.y), MAX_ROWS)
    judge = int(np.argmin(scores["loss"] + price * scores["size"]))
    usual = reach(population.misses(judge), population.fitter.weights, radius, keep)
    misses = np.abs(_predict(population, judge, problem.X) - problem.y)
    return misses <= _WILD * usual * population.plan.data.unit
