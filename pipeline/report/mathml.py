"""Equations as MathML, which browsers typeset by themselves."""

from collections.abc import Sequence
from html import escape

from markupsafe import Markup

from caffeine.model import Model
from caffeine.notation import Signed
from caffeine.typesetting import Line, Typeset, scientific

_FUNCTIONS = {"log": "<mi>ln</mi>", "log10": "<msub><mi>log</mi><mn>10</mn></msub>"}
_OPEN, _CLOSE = (f'<mo lspace="0" rspace="0">{bracket}</mo>' for bracket in "()")
_DOT = '<mo lspace="0.15em" rspace="0.15em">·</mo>'


def _row(text: str) -> str:
    return f"<mrow>{text}</mrow>"


class MathNotation(Typeset):
    pi = "<mi>π</mi>"

    @staticmethod
    def word(name: str) -> str:
        return f'<mi class="name">{escape(name)}</mi>'

    @staticmethod
    def subscript(stem: str, below: str) -> str:
        return f"<msub>{stem}{below}</msub>"

    def number(self, value: float) -> str:
        digits, power = scientific(value)
        if not power:
            return f"<mn>{digits}</mn>"
        ten = f"<msup><mn>10</mn><mn>{power.replace('-', '−')}</mn></msup>"
        return f'<mn>{digits}</mn><mo lspace="0" rspace="0">×</mo>{ten}'

    def add(self, terms: list[Signed]) -> str:
        return "".join(_signed(terms))

    @staticmethod
    def brackets(text: str) -> str:
        return _row(f"{_OPEN}{_row(text)}{_CLOSE}")

    def multiply(self, factors: list[str]) -> str:
        return _DOT.join(factors)

    def fraction(self, above: str, below: str) -> str:
        return f"<mfrac>{_row(above)}{_row(below)}</mfrac>"

    def power(self, base: str, exponent: str) -> str:
        return f"<msup>{_row(base)}{_row(exponent)}</msup>"

    def call(self, name: str, arguments: list[str]) -> str:
        inside = "<mo>,</mo>".join(map(_row, arguments))
        if name == "sqrt":
            return f"<msqrt>{inside}</msqrt>"
        if name == "abs":
            return _row(f"<mo>|</mo>{inside}<mo>|</mo>")
        return _FUNCTIONS.get(name, f"<mi>{name}</mi>") + self.group(inside)

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        test = f"{_row(left)}<mo>≤</mo>{_row(right)}"
        words = "<mtext>&nbsp;if&nbsp;</mtext>", "<mtext>, else&nbsp;</mtext>"
        return self.group(_row(then) + words[0] + test + words[1] + _row(otherwise))


def _signed(terms: list[Signed]) -> list[str]:
    (minus, first), *others = terms
    signs = {True: '<mo form="infix">−</mo>', False: '<mo form="infix">+</mo>'}
    return ['<mo form="prefix">−</mo>' * minus + first, *(signs[m] + term for m, term in others)]


def _line(name: str, terms: list[Signed]) -> str:
    """A `math` element a term, so that a long sum wraps like text."""
    pieces = [f'{name}<mo form="infix">=</mo>', *_signed(terms)]
    return "".join(f'<math displaystyle="true">{_row(piece)}</math><wbr>' for piece in pieces)


def lines_html(lines: list[Line], units: Sequence[str]) -> Markup:
    """`units` are those of the first lines."""
    notes = (f' <span class="unit">[{escape(unit)}]</span>' if unit else "" for unit in units)
    return Markup("".join(f"<div>{_line(*line)}{next(notes, '')}</div>" for line in lines))


def equation_html(target: str, model: Model, unit: str = "") -> Markup:
    """The equation, then a line for each step and each long sum that was taken out of it."""
    return lines_html(MathNotation.lines(target, model.names, model.parts), [unit])
