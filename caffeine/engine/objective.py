"""What a search minimises, and how that looks through each link."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from caffeine.engine.box import Box
from caffeine.engine.data import Data, Problem, exact_loss
from caffeine.engine.kernel import aligned
from caffeine.engine.loss import Link, Loss
from caffeine.engine.probes import MARGIN, PROBES, STRICTNESS, Probes
from caffeine.operators import EXP, POW, SINH, SUM
from caffeine.scale import Scale

Form = tuple[int, float]

IDENTITY, LOGARITHM, ASINH = (SUM, 1.0), (EXP, 1.0), (SINH, 1.0)
NATURAL_FORMS = {"linear": IDENTITY, "log": LOGARITHM, "asinh": ASINH}


@dataclass(frozen=True)
class Objective:
    """Misses on `scale`, under a t distribution with `tails` degrees of freedom.

    They are measured in spreads of the whole problem's y, so that losses on its parts compare.
    """

    problem: Problem
    scale: Scale = field(default_factory=Scale)
    tails: float = math.inf
    blend: float = 0.0

    @property
    def is_squared(self) -> bool:
        return self.tails == math.inf and not self.scale.relative

    def through(self, data: Data, form: Form = IDENTITY) -> tuple[Data, Loss]:
        """The rows as a link sees them, with weights of their own that are right to first order."""
        link, scale = self._link(form, data), self._link(NATURAL_FORMS[self.scale.kind], data)
        gain, rows = self._gain, len(data.target)
        target, weights, plain, scaled, shares = aligned(5, rows)
        target[:], slope = _invert(link, data.target)
        scaled[:], stretch = _invert(scale, data.target)
        shares[:] = data.weights**2
        weights[:] = plain[:] = data.weights * gain * np.abs(slope / stretch)
        exact = data.exact
        if self.scale.relative:
            exact = exact_loss(gain * data.target / stretch, self.problem.precision)
        reweighs, work = not self.is_squared, aligned(2, rows)
        loss = Loss(
            link, scale, self.tails, self.blend, gain, scaled, shares, plain, reweighs, work
        )
        return data._replace(target=target, weights=weights, exact=exact), loss

    def unit(self, data: Data) -> float:
        """A miss of 1, on the user's `scale`."""
        return 1 / self._gain if self.scale.relative else data.unit

    def probes(self, data: Data, form: Form = IDENTITY, scaled: bool = True) -> Probes:
        """Under plain squares they are there, but cost a tree nothing."""
        low, high = self._onto_loss(np.array(self.box.plausible(MARGIN)), data)
        keeps_sign = self.scale.kind == "log" and form == IDENTITY
        sign = float(np.sign(self.problem.y[0])) if keeps_sign else 0.0
        inputs = self.problem.inputs_at(self._probe_points, scaled)
        return Probes(inputs, low, high, sign, 0.0 if self.is_squared else STRICTNESS)

    @cached_property
    def box(self) -> Box:
        return Box(self.problem, self.scale)

    @cached_property
    def _probe_points(self) -> np.ndarray:
        return self.box.points(self.box.spread_out(PROBES))

    def _onto_loss(self, scaled: np.ndarray, data: Data) -> np.ndarray:
        """From the user's `scale` to that of `Loss.target`."""
        if self.scale.kind == "log":
            return scaled - math.log(abs(self._link(LOGARITHM, data).weight) * data.unit)
        return scaled if self.scale.relative else scaled / data.unit

    @cached_property
    def _gain(self) -> float:
        return 1 / float(np.std(self.scale.forward(self.problem.y))) if self.scale.relative else 1.0

    def _link(self, form: Form, data: Data) -> Link:
        y = self.problem.y
        if form == IDENTITY:
            return Link(*form, 1.0)
        typical = self.scale.knee if form == ASINH else np.exp(np.log(np.abs(y)).mean())
        return Link(*form, math.copysign(typical, 1.0 if form == ASINH else y[0]) / data.unit)


def _invert(link: Link, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values that the link turns into y, and y's slope by them."""
    ratio = y / link.weight
    if link.kind == POW:
        values = ratio ** (1 / link.exponent)
        return values, link.exponent * y / values
    if link.kind == SINH:
        return np.arcsinh(ratio), np.hypot(y, link.weight)
    return (np.log(ratio), y) if link.kind == EXP else (y, np.ones_like(y))
