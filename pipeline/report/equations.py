"""An equation as the page shows it: cut to fit a wide and a narrow page, and as text to copy."""

from typing import NamedTuple

from markupsafe import Markup

from caffeine.chain import Chain
from caffeine.model import Model
from caffeine.notation import Signed
from caffeine.typesetting import WIDTH, Typeset, scientific
from pipeline.report.mathml import MathNotation, lines_html

# The characters that fit across a printed page and across a phone, in the smallest type used.
_WIDE, _NARROW = 88, 44
_CUTS = (WIDTH, 140, 100, 70, 50, 36, 24)


class Rendering(NamedTuple):
    html: Markup
    characters: int  # in the widest piece that cannot wrap


class Shown(NamedTuple):
    """Where a layout is None, even a single product is too wide, and the text is shown."""

    text: str
    wide: Rendering | None
    narrow: Rendering | None


def equation_text(name: str, model: Model) -> str:
    """An assignment a step, then the output's."""
    *steps, result = str(model).split("\n") if isinstance(model, Chain) else [str(model)]
    return "\n".join([*steps, f"{name} = {result}"])


def shown(name: str, unit: str, model: Model) -> Shown:
    units = [unit, *(step.unit for step in (model.steps if isinstance(model, Chain) else ()))]

    def layout(room: int) -> Rendering | None:
        for cut in _CUTS:
            lines = _Ruler.lines(name, model.names, model.parts, cut)
            if (widest := max(_widest(*line) for line in lines)) <= room:
                typeset = MathNotation.lines(name, model.names, model.parts, cut)
                return Rendering(lines_html(typeset, units), widest)
        return None

    return Shown(equation_text(name, model), layout(_WIDE), layout(_NARROW))


def _widest(name: str, terms: list[Signed]) -> int:
    return max(len(name) + 3, *(len(term) + 3 for _, term in terms))


class _Ruler(Typeset):
    """Writes as many characters as the typeset form is wide."""

    pi = "p"

    @staticmethod
    def word(name: str) -> str:
        return name

    @staticmethod
    def subscript(stem: str, below: str) -> str:
        return stem + below

    @staticmethod
    def brackets(text: str) -> str:
        return f"({text})"

    def number(self, value: float) -> str:
        digits, power = scientific(value)
        return f"{digits}x10{power}" if power else digits

    def fraction(self, above: str, below: str) -> str:
        return max(above, below, key=len) + " "

    def power(self, base: str, exponent: str) -> str:
        return base + exponent
