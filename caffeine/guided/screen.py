"""The one primitive: what the loss would drop by if a column joined the model.

With Q an orthonormal basis of the model's Jacobian and r the residual outside it, adding c and
retuning everything gains (r.c)**2 / (c.c - |Q'c|**2), to first order in the inner values.
"""

import numpy as np

from caffeine.engine import columns
from caffeine.engine.chance import Random, below, chance
from caffeine.engine.data import Inputs
from caffeine.engine.kernel import kernel
from caffeine.engine.limits import holds
from caffeine.engine.solve import Workspace
from caffeine.engine.tree import is_whole
from caffeine.guided import odds
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import CANDIDATES, Scratch, draw_node
from caffeine.operators import INPUT, ONLY

# As a candidate's exponent, this stands for the input's logarithm.
LOGARITHM = 0.0
FEW_INPUTS = 24
# A candidate needs this share of its square to lie outside the model.
NOVEL = 1e-9


@kernel
def measure_gains(count: int, space: Workspace, parameters: int, scratch: Scratch) -> None:
    """Fill `scratch.gains` for the first `count` candidates."""
    space.work[0] += count * (parameters + odds.CANDIDATE_DOTS) // odds.DOTS_A_COLUMN
    for i in range(0, count, 4):
        for j in range(0, parameters + 1, 4):
            columns.dot_block(scratch.overlaps, scratch.candidates, i, space.jacobian, j)
    for k in range(count):
        overlap = scratch.overlaps[k]
        whole = columns.dot(scratch.candidates[k], scratch.candidates[k])
        new = whole - columns.dot(overlap[:parameters], overlap[:parameters])
        gain = overlap[parameters] ** 2 / new
        scratch.gains[k] = gain if new > NOVEL * whole and gain < np.inf else 0.0


@kernel
def takes(inputs: Inputs, index: int, exponent: float) -> bool:
    """Whether the input's power, or logarithm, is finite over its range."""
    low = inputs.low[index]
    return low > 0.0 or (exponent > 0.0 and (low == 0.0 or is_whole(exponent)))


@kernel
def draw_input(scratch: Scratch, inputs: Inputs, rng: Random) -> int:
    """Any input; half the time, one that the model already uses."""
    node = draw_node(scratch.parent, ONLY[INPUT], rng) if chance(odds.EVEN, rng) else -1
    return below(len(inputs.low), rng) if node < 0 else int(scratch.parent[node]["input"])


@kernel
def draw_exponent(rules: Rules, rng: Random) -> float:
    return float(rules.exponents[below(len(rules.exponents), rng)])


@kernel
def list_powers(scratch: Scratch, inputs: Inputs, rules: Rules, logs: bool, rng: Random) -> int:
    """Make candidates of candidate 0 times powers of inputs, and return how many there are now.

    Few inputs each get two exponents. Of many, a sample gets one each, so that the cost is flat.
    """
    total, count = len(inputs.low), 1
    plain = 1.0 if holds(rules.exponents, 1.0) else draw_exponent(rules, rng)
    for k in range(2 * total if total <= FEW_INPUTS else CANDIDATES - 1):
        if total <= FEW_INPUTS:
            index = k // 2
        else:
            index = draw_input(scratch, inputs, rng) if k < FEW_INPUTS else below(total, rng)
        exponent = plain
        if k % 2:
            exponent = LOGARITHM if logs and chance(odds.EVEN, rng) else draw_exponent(rules, rng)
        if takes(inputs, index, exponent) and (k % 2 == 0 or exponent != plain):
            _times_power(scratch.candidates[count], scratch.candidates[0], inputs, index, exponent)
            scratch.inputs[count], scratch.exponents[count] = index, exponent
            count += 1
    return count


@kernel
def _times_power(
    out: np.ndarray, base: np.ndarray, inputs: Inputs, index: int, exponent: float
) -> None:
    if exponent == LOGARITHM:
        columns.multiply(out, 1.0, base, inputs.logs[index])
    elif is_whole(exponent):
        columns.scale(out, 1.0, base)
        columns.multiply_by_power(out, inputs.values[index], int(exponent))
    else:
        columns.scale(out, exponent, inputs.logs[index])
        columns.exponentiate(out)
        columns.multiply_by(out, base)
