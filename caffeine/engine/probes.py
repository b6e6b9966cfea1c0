"""Points without a row, across the box, at which a tree must stay plausible."""

import math
from typing import NamedTuple

import numpy as np

from caffeine.engine.data import Inputs
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import kernel
from caffeine.engine.loss import Loss, onto_scale
from caffeine.engine.tree import Tree

PROBES = 128
# The plausible range reaches this many spans of y beyond the rows' own.
MARGIN = 0.25
# A probe that is a quarter of that range outside it costs STRICTNESS * log(2) / PROBES.
STRICTNESS, STEEPNESS = 4.0, 4.0
# The factor on the loss of a tree that cannot be proved to keep the sign of y.
UNPROVED_SIGN = 4.0


class Probes(NamedTuple):
    """The plausible range is on the loss's scale."""

    inputs: Inputs
    low: float
    high: float
    sign: float  # That which the tree itself must keep, or 0.
    strictness: float


@kernel
def implausibility(tree: Tree, probes: Probes, loss: Loss, values: np.ndarray) -> float:
    """The factor on the loss of a tree that strays from the plausible range. `values` is scratch.

    It is a factor, and grows slowly, so that a tree which fits far better may go far further.
    """
    if probes.strictness == 0.0:
        return 1.0
    evaluate(tree, 0, probes.inputs, values)
    scaled, total = values[1], 0.0
    onto_scale(scaled, values[2], values[0], loss)
    for r in range(len(scaled)):
        excess = max(scaled[r] - probes.high, probes.low - scaled[r])
        if excess > 0.0:
            total += math.log1p(STEEPNESS * excess / (probes.high - probes.low))
    doubt = 1.0 + probes.strictness * total / len(scaled)
    return doubt if keeps_sign(tree, probes.sign) else UNPROVED_SIGN * doubt


@kernel
def keeps_sign(tree: Tree, sign: float) -> bool:
    """By the bounds that `enclose` last found."""
    return bool(min(sign * tree[0]["low"], sign * tree[0]["high"]) >= 0.0)
