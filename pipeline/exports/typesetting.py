"""What LaTeX and MathML share: names, constants, and long equations cut to fit a page."""

import re
from collections.abc import Sequence
from dataclasses import replace

from caffeine.expression import Call, Factor, Input, Power, Sum, Term
from caffeine.model import Model
from caffeine.printing import number_text
from pipeline.exports.notation import Notation, Signed

_LINE = 100  # characters, roughly; a line breaks only between terms
_NUMBER = 8  # characters of a constant and the signs around it


class Typeset(Notation):
    @classmethod
    def lines(cls, target: str, model: Model) -> list[tuple[str, list[Signed]]]:
        """The name and the terms of the equation, then of each long sum taken out of it."""
        longest = max(map(len, model.used_inputs), default=0)
        most = 2 * _LINE // (_NUMBER + longest)
        parts = split_into_parts(model.expression, len(model.inputs), most)
        letter = _part_letter([*model.inputs, target])
        names = [cls.subscript(letter, number) for number in range(1, len(parts))]
        notation = cls([*map(cls.symbol, model.inputs), *names])
        return list(zip([cls.symbol(target), *names], map(notation.terms, parts), strict=True))

    @staticmethod
    def symbol(name: str) -> str:
        raise NotImplementedError

    @staticmethod
    def subscript(letter: str, number: int) -> str:
        raise NotImplementedError

    def divide(self, above: list[str], below: list[str]) -> str:
        """A fraction's bar does the work of the brackets around a lone factor."""
        sides = (side[0] if len(side) == 1 else self.multiply(side) for side in (above, below))
        return self.fraction(*(getattr(side, "inside", side) for side in sides))

    def group(self, text: str) -> str:
        bracketed = _Bracketed(self.brackets(text))
        bracketed.inside = text
        return bracketed

    def fraction(self, above: str, below: str) -> str:
        raise NotImplementedError

    def brackets(self, text: str) -> str:
        raise NotImplementedError


class _Bracketed(str):
    inside: str


def scientific(value: float) -> tuple[str, str]:
    """A constant's digits, and its power of ten, which is empty for everyday sizes."""
    digits, _, power = number_text(value).partition("e")
    return digits, power


def reads_as_one_name(name: str) -> bool:
    """`v(out)` does; `W/L` and `2x` need brackets among other factors."""
    return re.fullmatch(r"[^\W\d][\w.]*(\([^()]*\))?", name) is not None


def _part_letter(names: Sequence[str]) -> str:
    """A letter for the parts of an equation that no name could be mistaken for."""
    taken = {name.rstrip("0123456789_") for name in names}
    return next((letter for letter in "uwzqhk" if letter not in taken), "U")


def split_into_parts(expression: Sum, inputs: int, most: int) -> list[Sum]:
    """The expression, then the long sums taken out of it, which stand as further inputs.

    No term is left more than `most` names, constants and functions wide, if that can be helped.
    """
    parts = [expression]
    for index, part in enumerate(parts):  # grows as sums are taken out
        parts[index] = Sum(tuple(_narrowed(term, parts, inputs, most) for term in part.terms))
    return parts


def _narrowed(term: Term, parts: list[Sum], inputs: int, most: int) -> Term:
    while _width(term) > most:
        sums = [inner for factor in term.factors for inner in _sums(factor)]
        widest = max(sums, key=_width, default=Sum(()))
        if _width(widest) <= 2:
            break
        parts.append(widest)
        name = Input(inputs + len(parts) - 2)
        term = replace(term, factors=tuple(_swapped(f, widest, name) for f in term.factors))
    return term


def _swapped(factor: Factor, old: Sum, name: Input) -> Factor:
    if isinstance(factor, Power) and factor.base == old:
        return replace(name, exponent=factor.exponent)
    if isinstance(factor, Call):
        named = Sum((Term(1.0, (name,)),))
        return replace(factor, arguments=tuple(named if a == old else a for a in factor.arguments))
    return factor


def _sums(factor: Factor) -> tuple[Sum, ...]:
    if isinstance(factor, Call):
        return factor.arguments
    return (factor.base,) if isinstance(factor, Power) else ()


def _width(node: Sum | Term) -> int:
    if isinstance(node, Sum):
        return sum(map(_width, node.terms))
    above, below = int(abs(node.weight) != 1 or not node.factors), 0
    for factor in node.factors:
        width = 1 + sum(map(_width, _sums(factor)))
        if isinstance(factor, Call) or factor.exponent > 0:
            above += width
        else:
            below += width
    return max(above, below)
