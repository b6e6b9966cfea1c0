"""No absurd value anywhere in the box: look for a model's extremes, and cap them."""

import numpy as np

from caffeine.engine.box import Box
from caffeine.engine.objective import Objective
from caffeine.engine.search import Settings
from caffeine.expression import Call, Sum, Term, inputs_in
from caffeine.fitting.tuner import Finished, predict
from caffeine.model import relative_error

# A value is absurd this many spans of y beyond the plausible ones, and is then capped at CAP spans.
ABSURD, CAP = 0.5, 0.04
# A model whose loss is below ROUGH is trusted further, by this power of their ratio.
ROUGH, TRUST = 0.01, 0.25
# The climb to an extreme starts from the best of so many points, and makes at most so many moves.
STARTS, MOVES = 512, 6
POSITIONS = np.linspace(0, 1, 5)
CAP_NODES = 2


class Guard:
    def __init__(self, objective: Objective, settings: Settings) -> None:
        self.objective, self.box, self.scale = objective, objective.box, objective.scale
        self.sign = float(np.sign(objective.problem.y[0])) if self.scale.kind == "log" else 1.0
        self.cube = self.box.spread_out(STARTS)
        self.points = self.box.points(self.cube)
        has_caps = settings.operators is None or {"max", "min"} <= {*settings.operators}
        self.may_cap = has_caps and settings.max_depth is None

    def checked(self, found: Finished, is_exact: bool) -> Finished | None:
        """As it is, or capped at the plausible range; None if that is not allowed."""
        if is_exact or self.objective.is_squared:
            return found
        if self.scale.kind == "log" and min(self.sign * end for end in found.bounds) < 0:
            return None
        trust = max(ROUGH / found.press, 1.0) ** TRUST
        limits = self.box.plausible(ABSURD * trust)
        proved = np.sort(self.scale.forward(found.bounds))
        sides = zip((-1, 1), limits, proved, self.box.plausible(CAP * trust), strict=True)
        caps = [
            (side, cap)
            for side, limit, end, cap in sides
            if side * end > side * limit
            and not self._extreme(found.expression, side) <= side * limit
        ]
        if caps and not self.may_cap:
            return None
        for side, cap in caps:
            found = self._capped(found, side, cap)
        return found

    def _extreme(self, expression: Sum, side: int) -> float:
        """The most that `side` times the scaled value is found to reach, by moving one input."""
        heights = side * self.scale.forward(predict(expression, self.points))
        point, height = self.cube[np.argmax(heights)], float(heights.max())
        used = inputs_in(expression)
        inputs, positions = np.repeat(used, len(POSITIONS)), np.tile(POSITIONS, len(used))
        for _ in range(MOVES if used else 0):
            moved = np.tile(point, (len(inputs), 1))
            moved[np.arange(len(inputs)), inputs] = positions
            heights = self._heights(expression, side, moved)
            together = point.copy()
            together[used] = POSITIONS[heights.reshape(len(used), -1).argmax(axis=1)]
            moved = np.vstack([moved, together])
            heights = np.append(heights, self._heights(expression, side, together[None]))
            if not heights.max() > height:
                break
            point, height = moved[np.argmax(heights)], float(heights.max())
        return height

    def _heights(self, expression: Sum, side: int, cube: np.ndarray) -> np.ndarray:
        return side * self.scale.forward(predict(expression, self.box.points(cube)))

    def _capped(self, found: Finished, side: int, scaled: float) -> Finished:
        problem = self.objective.problem
        cap = Sum((Term(_short(self.sign * float(self.scale.back(scaled)), self.box)),))
        call = Call("min" if side * self.sign > 0 else "max", (found.expression, cap))
        expression = Sum((Term(1.0, (call,)),))
        error = relative_error(problem.y, predict(expression, problem.X), problem.span)
        size, complexity = found.size + CAP_NODES, found.complexity + CAP_NODES
        return found._replace(
            expression=expression, size=size, complexity=complexity, train_error=error
        )


def _short(cap: float, box: Box) -> float:
    """With as few digits as keep it near, and so outside the range of y."""
    y = box.problem.y
    room = min(abs(cap - y.min()), abs(cap - y.max())) / 2
    return next(
        near for digits in range(1, 18) if abs((near := float(f"{cap:.{digits}g}")) - cap) <= room
    )
