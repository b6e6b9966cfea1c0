"""Building the term that a move grafts onto the model."""

import math

from caffeine.engine import columns
from caffeine.engine.chance import Random, below, between, chance
from caffeine.engine.data import Inputs
from caffeine.engine.evaluate import evaluate
from caffeine.engine.interval import enclose
from caffeine.engine.kernel import kernel
from caffeine.engine.limits import holds
from caffeine.engine.solve import Workspace
from caffeine.engine.tree import (
    Tree,
    add_offset,
    append,
    append_copy,
    append_input,
    copy_subtree,
    end,
    scale_sum,
    set_node,
)
from caffeine.guided import odds
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Scratch
from caffeine.guided.screen import (
    LOGARITHM,
    draw_exponent,
    draw_input,
    list_powers,
    measure_gains,
    takes,
)
from caffeine.operators import (
    INPUT,
    IS_EXPONENTIAL,
    IS_LOGARITHM,
    IS_PERIODIC,
    IS_SELECTION,
    LOG,
    LTE,
    POW,
    RAISE,
    SUM,
    TERM,
)

# The nodes of a piece, after its sum.
ITS_TERM, FIRST_FACTOR = 1, 2
OPERATOR_TRIES, MOST_POWERS = 5, 4
# An argument whose spread is below this share of its value is a constant.
FLAT = 1e-12
ANGLE_UNITS = (0.5, 2.0, math.pi, 2 * math.pi)


@kernel
def clear(piece: Tree) -> None:
    """Make it the constant 1: a sum whose one term has no factors."""
    set_node(piece, 0, SUM, 0.0, False)
    append(piece, 0, TERM, 1.0, True)


@kernel
def has_factors(piece: Tree) -> bool:
    return end(piece, 0) > FIRST_FACTOR


@kernel
def multiply_in(tree: Tree, term: int, index: int, exponent: float, tuned: bool) -> None:
    """Multiply a term by a power of an input, or by its logarithm."""
    if exponent == LOGARITHM:
        total = append(tree, append(tree, term, LOG, 0.0, False), SUM, 0.0, False)
        term, exponent = append(tree, total, TERM, 1.0, True), 1.0
    append_input(tree, term, index, exponent, tuned and exponent != 1.0)


@kernel
def multiply_at_random(
    tree: Tree, term: int, scratch: Scratch, inputs: Inputs, rules: Rules, rng: Random
) -> None:
    index, exponent = draw_input(scratch, inputs, rng), draw_exponent(rules, rng)
    if (chance(odds.FIRST_POWER, rng) or not takes(inputs, index, exponent)) and holds(
        rules.exponents, 1.0
    ):
        exponent = 1.0
    multiply_in(tree, term, index, exponent, rules.any_exponent and inputs.low[index] >= 0.0)


@kernel
def column_of(piece: Tree, scratch: Scratch, inputs: Inputs) -> bool:
    """Evaluate into `scratch.values`. False if the piece may be undefined."""
    if not enclose(piece, inputs):
        return False
    evaluate(piece, 0, inputs, scratch.values)
    return True


@kernel
def extend(
    scratch: Scratch,
    inputs: Inputs,
    rules: Rules,
    space: Workspace,
    parameters: int,
    logs: bool,
    rng: Random,
) -> float:
    """Multiply the piece by the powers of inputs that help most, one by one. Returns the gain."""
    piece, gain = scratch.piece, 0.0
    if not column_of(piece, scratch, inputs):
        return 0.0
    columns.multiply(scratch.candidates[0], 1.0, scratch.modulator, scratch.values[ITS_TERM])
    for _ in range(MOST_POWERS):
        count = list_powers(scratch, inputs, rules, logs and not has_factors(piece), rng)
        measure_gains(count, space, parameters, scratch)
        best, most = 0, 0.0
        for k in range(count):
            added = odds.INPUT_NODES + odds.EXPONENT_NODES * (scratch.exponents[k] != 1.0)
            length = end(piece, 0) + odds.TERM_NODES + (added if k else 0.0)
            merit = scratch.gains[k] * between(odds.POWER_LUCK, rng) / length
            if merit > most:
                best, most = k, merit
        gain = scratch.gains[best]
        if best == 0:
            break
        index = scratch.inputs[best]
        tuned = rules.any_exponent and inputs.low[index] >= 0.0 and chance(odds.TUNES_EXPONENT, rng)
        multiply_in(piece, ITS_TERM, index, scratch.exponents[best], tuned)
        if scratch.exponents[best] == LOGARITHM or chance(odds.EVEN, rng):
            break
        columns.scale(scratch.candidates[0], 1.0, scratch.candidates[best])
    return gain


@kernel
def best_operator(
    scratch: Scratch, inputs: Inputs, rules: Rules, space: Workspace, parameters: int, rng: Random
) -> None:
    """Make the piece the most helpful of a few random operators on simple arguments."""
    most, argument = -1.0, scratch.argument
    clear(scratch.spare)
    for _ in range(OPERATOR_TRIES):
        clear(argument)
        for _ in range(1 if chance(odds.LONE_INPUT, rng) else 2 + below(2, rng)):
            multiply_at_random(argument, ITS_TERM, scratch, inputs, rules, rng)
        space.work[0] += odds.OPERATOR_WORK
        if apply_operator(scratch, inputs, rules, rng):
            columns.multiply(
                scratch.candidates[0], 1.0, scratch.modulator, scratch.values[ITS_TERM]
            )
            measure_gains(1, space, parameters, scratch)
            merit = scratch.gains[0] / end(scratch.piece, 0)
            if merit > most:
                most = merit
                copy_subtree(scratch.spare, scratch.piece, 0)
    copy_subtree(scratch.piece, scratch.spare, 0)


@kernel
def apply_operator(scratch: Scratch, inputs: Inputs, rules: Rules, rng: Random) -> bool:
    """Make the piece a random operator on `scratch.argument`, and evaluate it.

    The argument is shifted and scaled so that the operator bends within the data.
    """
    argument, piece = scratch.argument, scratch.piece
    if len(rules.menu) == 0 or not column_of(argument, scratch, inputs):
        return False
    kind = rules.menu[below(len(rules.menu), rng)]
    power = rules.powers[below(len(rules.powers), rng)] if kind == POW else 0.0
    row = below(len(scratch.modulator), rng)
    pivot, spread = scratch.values[0, row], columns.moments(scratch.values[0])[1]
    if not spread > FLAT * abs(pivot):
        return False
    steepness = math.exp(between(odds.LOG_STEEPNESS, rng)) / spread
    steepness *= -1.0 if chance(odds.EVEN, rng) else 1.0
    positive = IS_LOGARITHM[kind] or kind == RAISE or (kind == POW and power < 1.0)
    clear(piece)
    operator = append(piece, ITS_TERM, kind, power, False)
    if IS_SELECTION[kind]:
        append_copy(piece, operator, argument, 0)
        _add_match(
            piece, append(piece, operator, SUM, 0.0, False), pivot, row, scratch, inputs, rng
        )
        if kind == LTE:
            append_copy(piece, operator, argument, 0)
            add_offset(piece, append(piece, operator, SUM, 0.0, False), pivot + 1.0 / steepness)
        return column_of(piece, scratch, inputs)
    if IS_PERIODIC[kind] and chance(odds.NATURAL_UNITS, rng):
        _use_natural_units(argument, inputs, rng)
    elif IS_EXPONENTIAL[kind]:
        scale_sum(argument, 0, steepness)
    elif positive:
        _lift(argument, rng)
    else:
        _add_match(argument, 0, -pivot, row, scratch, inputs, rng)
        scale_sum(argument, 0, steepness)
    append_copy(piece, operator, argument, 0)
    piece[operator]["free"] = (
        kind == POW and positive and rules.any_power and chance(odds.TUNES_POWER, rng)
    )
    if kind == RAISE:
        exponent = append(piece, append(piece, operator, SUM, 0.0, False), TERM, 1.0, True)
        multiply_at_random(piece, exponent, scratch, inputs, rules, rng)
    return column_of(piece, scratch, inputs)


@kernel
def _add_match(
    tree: Tree, total: int, value: float, row: int, scratch: Scratch, inputs: Inputs, rng: Random
) -> None:
    """Add a constant, or a multiple of an input, that has the given value in the given row."""
    index = draw_input(scratch, inputs, rng)
    if chance(odds.MATCHES_CONSTANT, rng) or inputs.values[index, row] == 0.0:
        add_offset(tree, total, value)
    else:
        term = append(tree, total, TERM, value / inputs.values[index, row], True)
        append_input(tree, term, index, 1.0, False)


@kernel
def _lift(argument: Tree, rng: Random) -> None:
    """Make the sum, or its negative, positive, with its zero at a random distance."""
    low, high = argument[0]["low"], argument[0]["high"]
    if chance(odds.MIRRORS, rng) or high <= 0.0:
        scale_sum(argument, 0, -1.0)
        low, high = -high, -low
    if low <= 0.0 or chance(odds.LIFTS, rng):
        add_offset(argument, 0, (high - low) * math.exp(between(odds.LOG_CLEARANCE, rng)) - low)


@kernel
def _use_natural_units(argument: Tree, inputs: Inputs, rng: Random) -> None:
    """Angles usually come in radians, or in halves or doubles of them, in the user's own units."""
    multiple = 1.0 if chance(odds.RADIANS, rng) else ANGLE_UNITS[below(len(ANGLE_UNITS), rng)]
    term = 1
    while term < end(argument, 0):
        weight, factor = multiple, term + 1
        while factor < end(argument, term):
            record = argument[factor]
            if record["kind"] == INPUT:
                weight *= abs(inputs.scale[record["input"]]) ** record["value"]
            factor = end(argument, factor)
        argument[term]["value"] = math.copysign(weight, argument[term]["value"])
        term = end(argument, term)
