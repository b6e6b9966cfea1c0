"""Equations as MathML, which browsers typeset by themselves."""

from html import escape

from markupsafe import Markup

from caffeine.model import Model
from pipeline.exports.notation import Signed, Typeset, reads_as_one_name, scientific

_FUNCTIONS = {"log": "<mi>ln</mi>", "log10": "<msub><mi>log</mi><mn>10</mn></msub>"}
_DOT = '<mo lspace="0.15em" rspace="0.15em">·</mo>'


def _row(text: str) -> str:
    return f"<mrow>{text}</mrow>"


class MathNotation(Typeset):
    def number(self, value: float) -> str:
        digits, power = scientific(value)
        if not power:
            return f"<mn>{digits}</mn>"
        ten = f"<msup><mn>10</mn><mn>{power.replace('-', '−')}</mn></msup>"
        return f'<mn>{digits}</mn><mo lspace="0" rspace="0">×</mo>{ten}'

    def sign(self, minus: bool) -> str:
        return f'<mo form="infix">{"−" if minus else "+"}</mo>'

    def add(self, terms: list[Signed]) -> str:
        (minus, first), *others = terms
        return "<mo>−</mo>" * minus + first + "".join(self.sign(m) + term for m, term in others)

    def group(self, text: str) -> str:
        return _row(f"<mo>(</mo>{_row(text)}<mo>)</mo>")

    def multiply(self, factors: list[str]) -> str:
        return _DOT.join(factors)

    def divide(self, above: list[str], below: list[str]) -> str:
        return f"<mfrac>{_row(self.multiply(above))}{_row(self.multiply(below))}</mfrac>"

    def power(self, base: str, exponent: str) -> str:
        return f"<msup>{_row(base)}{_row(exponent)}</msup>"

    def call(self, name: str, arguments: list[str]) -> str:
        inside = "<mo>,</mo>".join(map(_row, arguments))
        if name == "sqrt":
            return f"<msqrt>{inside}</msqrt>"
        if name == "abs":
            return _row(f"<mo>|</mo>{inside}<mo>|</mo>")
        return _function(name) + self.group(inside)

    def open_call(self, before: str, name: str) -> tuple[str, str]:
        bracket = '<mo stretchy="false" mathsize="140%">{}</mo>'
        return before + _DOT * bool(before) + _function(name) + bracket.format("("), bracket.format(
            ")"
        )

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        test = f"{_row(left)}<mo>≤</mo>{_row(right)}"
        words = "<mtext>&nbsp;if&nbsp;</mtext>", "<mtext>, else&nbsp;</mtext>"
        return self.group(_row(then) + words[0] + test + words[1] + _row(otherwise))


def _function(name: str) -> str:
    return _FUNCTIONS.get(name, f"<mi>{name}</mi>")


def _name(name: str) -> str:
    return f'<mi class="name">{escape(name)}</mi>'


def equation_html(target: str, model: Model, unit: str = "") -> Markup:
    """A `math` element a term, so that a long equation wraps like text."""
    symbols = [
        _name(n) if reads_as_one_name(n) else f"<mo>(</mo>{_name(n)}<mo>)</mo>"
        for n in model.inputs
    ]
    first, *others = MathNotation(list(map(_row, symbols))).pieces(model.expression)
    pieces = [f"{_name(target)}<mo>=</mo>{first}", *others]
    html = "".join(f'<math displaystyle="true">{piece}</math><wbr>' for piece in pieces)
    return Markup(html + (f' <span class="unit">[{escape(unit)}]</span>' if unit else ""))
