"""How badly a tree misses: on a scale, through a link, by squares or by Student's t.

The solver knows only weighted least squares. Any other loss reaches it as rows' weights, which
`reweigh` sets so that both have the same gradient at the tree's present values.
"""

import math
from typing import NamedTuple

import numpy as np

from caffeine.engine import columns
from caffeine.engine.columns import Column
from caffeine.engine.data import Data
from caffeine.engine.evaluate import raise_to
from caffeine.engine.kernel import kernel
from caffeine.operators import EXP, SUM

# The t distribution is never narrower than this share of the mean square miss. Else it would
# collapse onto the rows that one regime fits exactly, and never learn the other.
NARROWEST = 1e-6
# The steps in which its width is found, as shares of the inverse width.
LONGEST_STEP, LAST_STEP = 100.0, 0.03
# A miss that is left out of the fit grows by at most the inverse of this.
LEAST_FREEDOM = 1e-3
# Between values that agree to this share, a chord is the tangent.
TOUCHING = 1e-8


class Link(NamedTuple):
    """y = weight * operator(tree). The operator SUM stands for none."""

    kind: int
    exponent: float
    weight: float


class Loss(NamedTuple):
    """A miss is `gain * (target - z)`, where `scale` is the link that makes the prediction of z."""

    link: Link
    scale: Link
    tails: float  # The degrees of freedom of the t distribution; infinite for squares.
    blend: float  # The share of the log loss that is the log of the mean square.
    gain: float
    target: np.ndarray  # (rows,) y on the scale
    shares: np.ndarray  # (rows,) the rows' own weights, which sum to 1
    plain: np.ndarray  # (rows,) the weights that are right for small misses
    reweighs: bool  # Squares on y's own scale keep those.
    work: np.ndarray  # (2, rows) scratch


@kernel
def onto_scale(out: Column, y: Column, values: Column, loss: Loss) -> None:
    """Put a tree's `values` on the scale. Unless that changes nothing, `y` gets them as y."""
    link, scale = loss.link, loss.scale
    if link.kind == scale.kind:
        columns.scale(out, 1.0, values)
        return
    if link.kind == EXP:
        columns.scale(y, 1.0, values)
        columns.exponentiate(y)
    else:
        raise_to(y, values, link.exponent)
    for r in range(len(y)):
        y[r] *= link.weight / scale.weight
    if scale.kind == SUM:
        columns.scale(out, 1.0, y)
    elif scale.kind == EXP:
        columns.logarithm(out, y)
    else:
        columns.inverse_sinh(out, y)


@kernel
def _find_misses(values: Column, loss: Loss) -> None:
    """Put those of a tree that has these values in `loss.work[0]`."""
    misses = loss.work[0]
    onto_scale(misses, loss.work[1], values, loss)
    for r in range(len(misses)):
        misses[r] = loss.gain * (loss.target[r] - misses[r])


@kernel
def weigh_misses(
    misses: Column, shares: Column, tails: float, blend: float, spare: Column
) -> float:
    """The loss: the mean square, or its like under the likeliest t, exp(-2 log likelihood)."""
    square, width = _widths(misses, shares, tails)
    if tails == math.inf or not 0.0 < width < math.inf:
        return width if width < math.inf else math.inf
    for r in range(len(misses)):
        spare[r] = (tails + misses[r] ** 2 / width) / (tails + 1.0)
    columns.logarithm(spare, spare)
    robust = math.log(width) + (tails + 1.0) * columns.dot(shares, spare)
    return math.exp(robust + blend * (math.log(square) - robust))


@kernel
def _widths(misses: Column, shares: Column, tails: float) -> tuple[float, float]:
    """The mean square; and the likeliest t's squared scale, by Newton's method on its inverse."""
    square = 0.0
    for r in range(len(misses)):
        square += shares[r] * misses[r] ** 2
    if tails == math.inf or not 0.0 < square < math.inf:
        return square, square
    sharpness = 1.0 / square
    while sharpness * square * NARROWEST < 1.0:
        first = second = 0.0
        for r in range(len(misses)):
            part = 1.0 - tails / (tails + sharpness * misses[r] ** 2)
            first += shares[r] * part
            second += shares[r] * part * (1.0 - part)
        step = (1.0 / (tails + 1.0) - first) / second
        sharpness *= 1.0 + min(step, LONGEST_STEP)
        if not step > LAST_STEP:
            break
    return square, max(1.0 / sharpness, NARROWEST * square)


@kernel
def loss_of(values: Column, loss: Loss) -> float:
    _find_misses(values, loss)
    return weigh_misses(loss.work[0], loss.shares, loss.tails, loss.blend, loss.work[1])


@kernel
def left_out_loss(values: Column, leverage: Column, loss: Loss) -> float:
    """PRESS: the loss if each row were left out of the fit that predicts it, to first order."""
    _find_misses(values, loss)
    misses = loss.work[0]
    for r in range(len(misses)):
        misses[r] /= max(1.0 - leverage[r], LEAST_FREEDOM)
    return weigh_misses(misses, loss.shares, loss.tails, loss.blend, loss.work[1])


@kernel
def reweigh(values: Column, data: Data, loss: Loss) -> None:
    """Set `data.weights` for a tree that has these values."""
    _find_misses(values, loss)
    misses, slopes, weights = loss.work[0], loss.work[1], data.weights
    square, width = _widths(misses, loss.shares, loss.tails)
    for r in range(len(misses)):
        trust = (1.0 + 1.0 / loss.tails) / (1.0 + misses[r] ** 2 / (width * loss.tails))
        trust += loss.blend * (width / square - trust)
        weights[r] = loss.shares[r] * trust * loss.gain**2
    if loss.link.kind != loss.scale.kind:
        _find_slopes(slopes, values, loss)
        for r in range(len(misses)):
            gap = data.target[r] - values[r]
            chord = misses[r] / (loss.gain * gap)
            weights[r] *= slopes[r] * (chord if abs(gap) > TOUCHING * abs(values[r]) else slopes[r])
    for r in range(len(misses)):
        usable = 0.0 < weights[r] < math.inf  # Not with no miss at all, or one of the wrong sign.
        weights[r] = math.sqrt(weights[r]) if usable else loss.plain[r]


@kernel
def _find_slopes(y: Column, values: Column, loss: Loss) -> None:
    """Turn the predictions that `onto_scale` left into the scale's slopes by the tree's values."""
    link, scale = loss.link, loss.scale
    for r in range(len(y)):
        slope = y[r] if link.kind == EXP else link.exponent * y[r] / values[r]
        slope = link.weight / scale.weight if link.kind == SUM else slope
        stretch = y[r] if scale.kind == EXP else math.sqrt(1.0 + y[r] * y[r])
        y[r] = slope if scale.kind == SUM else slope / stretch
