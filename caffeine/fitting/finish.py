"""From a search's archive to the finished models on the trade-off between size and loss."""

import numpy as np

from caffeine.engine.archive import undominated
from caffeine.engine.rounding import NEAR_EXACT
from caffeine.engine.search import Outcome, Settings
from caffeine.expression import inputs_in
from caffeine.fitting.guard import Guard
from caffeine.fitting.tuner import Finished, Tuner
from caffeine.tidying import tidied

# In a sketch of a front, each model is this many times as long as the one before.
SKETCH_STEP = 1.3


def finish(tuner: Tuner, guard: Guard, outcome: Outcome, settings: Settings) -> list[Finished]:
    """Simplest first, starting with the constant."""
    sizes = undominated(outcome.archive.losses[: settings.max_size + 1])
    kept = _trade_off(_tuned(tuner, outcome, sizes), tuner, settings)
    kept = tidied(kept, tuner.refit, tuner.objective.problem, settings, tuner.exact)
    return _trade_off(_guarded(kept, tuner, guard), tuner, settings)


def sketch(tuner: Tuner, guard: Guard, outcome: Outcome, settings: Settings) -> list[Finished]:
    """The same for a few of the sizes, untidied."""
    sizes = undominated(outcome.archive.losses[: settings.max_size + 1])[::-1]
    _, first = np.unique(np.log(sizes) // np.log(SKETCH_STEP), return_index=True)
    return _trade_off(_guarded(_tuned(tuner, outcome, sizes[first]), tuner, guard), tuner, settings)


def _tuned(tuner: Tuner, outcome: Outcome, sizes: np.ndarray) -> list[Finished]:
    return [tuner.constant(), *filter(None, map(tuner.finish, outcome.archive.trees[sizes]))]


def _guarded(candidates: list[Finished], tuner: Tuner, guard: Guard) -> list[Finished]:
    near_exact = max(NEAR_EXACT, tuner.exact)
    return [*filter(None, (guard.checked(each, each.press <= near_exact) for each in candidates))]


def _trade_off(candidates: list[Finished], tuner: Tuner, settings: Settings) -> list[Finished]:
    """Rounding can shrink a tree or cost it its place, so sort them out again."""
    plain = tuner.objective.is_squared and np.ptp(tuner.weights) == 0

    def loss(each: Finished) -> float:
        return 0.0 if each.press <= tuner.exact else each.train_error if plain else each.loss

    allowed = [each for each in candidates if each.size <= settings.max_size]
    ranked = sorted(allowed, key=lambda each: (each.size, loss(each)))
    front = [ranked[i] for i in undominated(np.array([*map(loss, ranked)]))]
    # A bare input is as small as the constant, which must stay: usefulness is judged against it.
    return [tuner.constant(), *front] if inputs_in(front[0].expression) else front
