"""What LaTeX and MathML share: names, constants, and long equations cut to fit a page."""

import re
from collections.abc import Sequence
from dataclasses import replace

from caffeine.expression import Call, Factor, Input, Power, Sum, Term, inputs_in, sums_of
from caffeine.notation import Notation, Signed, reads_as_one_name
from caffeine.printing import number_text

WIDTH = 200  # characters above and below a bar, roughly; a line breaks only between terms
_NUMBER = 8  # characters of a constant and the signs around it
_SUBSCRIPTED = re.compile(r"([A-Za-z][A-Za-z0-9]{0,3})_([A-Za-z0-9][\w.]*)", re.ASCII)

Line = tuple[str, list[Signed]]  # a typeset name, and the terms that it equals


class Typeset(Notation):
    @classmethod
    def lines(
        cls, target: str, names: Sequence[str], parts: Sequence[Sum], width: int = WIDTH
    ) -> list[Line]:
        """A model's result, then its steps, then each long sum that was taken out of those."""
        steps = names[len(names) - len(parts) + 1 :]
        longest = max((len(names[i]) for part in parts for i in inputs_in(part)), default=0)
        sums = split_into_parts([parts[-1], *parts[:-1]], len(names), width // (_NUMBER + longest))
        letter = _part_letter([*names, target])
        taken_out = [cls.symbol(f"{letter}_{n + 1}") for n in range(len(sums) - len(parts))]
        notation = cls([*map(cls.symbol, names), *taken_out])
        sides = [*map(cls.symbol, [target, *steps]), *taken_out]
        return list(zip(sides, map(notation.terms, sums), strict=True))

    @classmethod
    def symbol(cls, name: str) -> str:
        """`gm_m1` gets a subscript, and `W/L` brackets."""
        if found := _SUBSCRIPTED.fullmatch(name):
            return cls.subscript(cls.word(found[1]), cls.word(found[2]))
        return cls.word(name) if reads_as_one_name(name) else cls.brackets(cls.word(name))

    @staticmethod
    def word(name: str) -> str:
        raise NotImplementedError

    @staticmethod
    def subscript(stem: str, below: str) -> str:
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

    @staticmethod
    def brackets(text: str) -> str:
        raise NotImplementedError


class _Bracketed(str):
    inside: str


def scientific(value: float) -> tuple[str, str]:
    """A constant's digits, and its power of ten, which is empty for everyday sizes."""
    digits, _, power = number_text(value).partition("e")
    return digits, power


def _part_letter(names: Sequence[str]) -> str:
    """A letter for the parts of an equation that no name could be mistaken for."""
    taken = {name.rstrip("0123456789_") for name in names}
    return next((letter for letter in "uwzqhk" if letter not in taken), "U")


def split_into_parts(sums: Sequence[Sum], inputs: int, most: int) -> list[Sum]:
    """The sums, then the long ones taken out of them, which stand as further inputs.

    No term is left more than `most` names, constants and functions wide, if that can be helped.
    """
    parts, first = list(sums), inputs - len(sums)
    for index, part in enumerate(parts):  # grows as sums are taken out
        parts[index] = Sum(tuple(_narrowed(term, parts, first, most) for term in part.terms))
    return parts


def _narrowed(term: Term, parts: list[Sum], first: int, most: int) -> Term:
    """Take out its widest sum or, if it has none worth a name, the later half of its factors."""
    while _width(term) > most:
        sums = [inner for factor in term.factors for inner in sums_of(factor)]
        widest, name = max(sums, key=_width, default=Sum(())), Input(first + len(parts))
        if _width(widest) > 2:
            parts.append(widest)
            term = replace(term, factors=tuple(_swapped(f, widest, name) for f in term.factors))
        elif (half := len(term.factors) // 2) > 1:
            parts.append(Sum((Term(1.0, term.factors[half:]),)))
            term = replace(term, factors=(*term.factors[:half], name))
        else:
            break
    return term


def _swapped(factor: Factor, old: Sum, name: Input) -> Factor:
    if isinstance(factor, Power) and factor.base == old:
        return replace(name, exponent=factor.exponent)
    if isinstance(factor, Call):
        named = Sum((Term(1.0, (name,)),))
        return replace(factor, arguments=tuple(named if a == old else a for a in factor.arguments))
    return factor


def _width(node: Sum | Term) -> float:
    if isinstance(node, Sum):
        return sum(map(_width, node.terms))
    above, below = float(abs(node.weight) != 1 or not node.factors), 0.0
    for factor in node.factors:
        width = 1 + sum(map(_width, sums_of(factor)))
        width += 0.5 * (not isinstance(factor, Call) and factor.exponent % 0.5 != 0)
        if isinstance(factor, Call) or factor.exponent > 0:
            above += width
        else:
            below += width
    return max(above, below)
