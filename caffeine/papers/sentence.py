"""From a derivation's terminals, read as infix text, to one of the engine's trees."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.tree import (
    NODE,
    Tree,
    add_offset,
    append_copy,
    append_input,
    copy_subtree,
    end,
    nest_children,
    scale_sum,
    set_node,
)
from caffeine.operators import ARITY, EXP2, EXP10, INPUT, KINDS, POW, RAISE, SUM, TERM
from caffeine.papers.genes import CAPACITY, weight_of
from caffeine.papers.symbols import (
    ADD,
    CLOSE,
    COMBO,
    COMMA,
    DIVIDE,
    FACTOR,
    FUNCTION,
    INFIX,
    MULTIPLY,
    NEGATE,
    NUMBER,
    OPEN,
    POWER,
    SUBTRACT,
    VARIABLE,
    WEIGHT,
)

# How tightly each operator binds.
_BRACKET, _SUM, _PRODUCT, _SIGN, _POWER, _CALL = range(6)


class Stacks(NamedTuple):
    """Those of the shunting-yard algorithm."""

    operands: np.ndarray  # Each a sum.
    pending: np.ndarray  # (operators, 3): its node, how tightly it binds, and its first operand


def new_stacks() -> Stacks:
    return Stacks(np.zeros((CAPACITY, 4 * CAPACITY + 9), NODE), np.zeros((CAPACITY, 3), np.int64))


@kernel
def translate(out: Tree, derivation: Tree, stacks: Stacks, decades: float) -> None:
    """Write the sum that the derivation spells. If that is no equation, write nothing."""
    operands, pending = stacks
    top, waiting, wants_operand = 0, 0, True
    for node in range(end(derivation, 0) + 1):
        done = node == end(derivation, 0)
        kind = CLOSE if done else derivation[node]["kind"]
        if kind <= FACTOR:
            continue
        if wants_operand and kind <= COMBO:
            _load(operands[top], derivation, node, decades)
            top, wants_operand = top + 1, False
            continue
        binds = _binding(kind, 0 if done else derivation[node]["input"], wants_operand)
        if binds < 0:
            return
        while (
            not wants_operand and waiting and pending[waiting - 1, 1] >= binds + (binds == _POWER)
        ):
            waiting -= 1
            symbol, first = derivation[pending[waiting, 0]], pending[waiting, 2]
            action = NEGATE if pending[waiting, 1] == _SIGN else symbol["input"]
            if not _combine(operands[first:top], action, symbol["value"]):
                return
            top = first + 1
        if kind in (CLOSE, COMMA):
            if done != (waiting == 0):
                return
            waiting, wants_operand = waiting - (kind == CLOSE), kind == COMMA
        elif not (binds == _SIGN and derivation[node]["input"] == ADD):
            pending[waiting, 0], pending[waiting, 1] = node, binds
            pending[waiting, 2] = top - (not wants_operand)
            waiting, wants_operand = waiting + 1, True
    if top == 1 and end(operands[0], 0) < len(out):
        copy_subtree(out, operands[0], 0)


@kernel
def _binding(kind: int, action: int, wants_operand: bool) -> int:
    """How tightly the symbol binds, or -1 if it cannot come here."""
    if wants_operand:
        if kind == INFIX:
            return _SIGN if action <= SUBTRACT else -1
        return _BRACKET if kind == OPEN else _CALL if kind == FUNCTION else -1
    if kind == INFIX:
        return _SUM if action <= SUBTRACT else _PRODUCT if action <= DIVIDE else _POWER
    return _SUM if kind in (CLOSE, COMMA) else -1


@kernel
def set_constant(tree: Tree, value: float) -> None:
    set_node(tree, 0, SUM, 0.0, False)
    set_node(tree, 1, TERM, value, False)
    tree[0]["length"] = 2


@kernel
def _load(out: Tree, derivation: Tree, node: int, decades: float) -> None:
    kind, value = derivation[node]["kind"], derivation[node]["value"]
    if kind == WEIGHT:
        value = weight_of(value, decades)
    set_constant(out, value if NUMBER <= kind <= VARIABLE else 1.0)
    if kind == VARIABLE:
        append_input(out, 1, derivation[node]["input"], 1.0, False)
    for factor in range(node + 1, end(derivation, node)):
        append_input(out, 1, derivation[factor]["input"], derivation[factor]["value"], False)


@kernel
def _combine(operands: np.ndarray, action: int, value: float) -> bool:
    """Leave the result in the first operand. False if they are too many, too few or too long."""
    if len(operands) != (ARITY[action] if action < KINDS else 1 if action == NEGATE else 2):
        return False
    a, b = operands[0], operands[len(operands) - 1]
    if action in (NEGATE, SUBTRACT):
        scale_sum(b, 0, -1.0)
    elif action in (POW, DIVIDE):
        _raise(b, value if action == POW else -1.0)
    if action in (ADD, SUBTRACT):
        _add(a, b)
    elif action in (MULTIPLY, DIVIDE):
        _multiply(a, b)
    elif action == POWER and end(b, 0) == 2:
        _raise(a, b[1]["value"])
    elif action == POWER and end(a, 0) == 2 and a[1]["value"] in (2.0, 10.0):
        _wrap(b, EXP2 if a[1]["value"] == 2.0 else EXP10, 0.0)
        copy_subtree(a, b, 0)
    elif action not in (NEGATE, POW):
        _wrap(a, RAISE if action == POWER else action, 0.0)
        for k in range(1, len(operands)):
            append_copy(a, 2, operands[k], 0)
    return end(a, 0) < CAPACITY


@kernel
def _wrap(tree: Tree, kind: int, value: float) -> None:
    """Make the sum the first argument of an operator, which is node 2."""
    nest_children(tree, 0, SUM, 0.0, False)
    nest_children(tree, 0, kind, value, False)
    nest_children(tree, 0, TERM, 1.0, False)


@kernel
def _raise(a: Tree, exponent: float) -> None:
    lone = end(a, 0) == 3 and a[2]["kind"] == INPUT and a[1]["value"] == a[2]["value"] == 1.0
    if exponent == 0.0 or end(a, 0) == 2:
        set_constant(a, a[1]["value"] ** exponent)
    elif lone:
        a[2]["value"] = exponent
    elif exponent != 1.0:
        _wrap(a, POW, exponent)


@kernel
def _add(a: Tree, b: Tree) -> None:
    term = 1
    while term < end(b, 0):
        if b[term]["length"] == 1:
            add_offset(a, 0, b[term]["value"])
        else:
            append_copy(a, 0, b, term)
        term = end(b, term)


@kernel
def _multiply(a: Tree, b: Tree) -> None:
    if end(a, 0) == 2 or end(b, 0) == 2:
        number = a[1]["value"] if end(a, 0) == 2 else b[1]["value"]
        if end(a, 0) == 2:
            copy_subtree(a, b, 0)
        scale_sum(a, 0, number)
        if number == 0.0:
            set_constant(a, 0.0)
        return
    for operand in (a, b):
        if end(operand, 1) < end(operand, 0):
            _wrap(operand, POW, 1.0)
    a[1]["value"] *= b[1]["value"]
    factor = 2
    while factor < end(b, 0):
        append_copy(a, 1, b, factor)
        factor = end(b, factor)
