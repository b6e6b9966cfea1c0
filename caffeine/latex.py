"""Equations in LaTeX, with amsmath."""

import re
import unicodedata
from collections.abc import Sequence

from caffeine.notation import Signed
from caffeine.typesetting import Line, Typeset, scientific

_BREAK = " \\\\\n"
_LINE = 60  # printed characters, roughly
_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "√": r"\ensuremath{\surd}",
}
_GREEK_NAMES = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega
"""
_GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK_NAMES.split(), strict=True))
_ESCAPES |= {letter: f"\\ensuremath{{\\{name}}}" for letter, name in _GREEK.items()}
_LATIN = "°·±×àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ"
_FUNCTIONS = {"log": r"\ln", "log10": r"\log_{10}", "atan": r"\arctan"}
_MATH_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{} "}
    | {"\\": r"\backslash ", "^": r"\hat{}", "~": r"\sim ", "<": r"\lt ", ">": r"\gt "}
)


class LatexNotation(Typeset):
    pi = r"\pi"

    @staticmethod
    def word(name: str) -> str:
        if name in _GREEK.values():
            return f"\\{name}"
        plain = re.fullmatch("[A-Za-z0-9]+", name)
        return rf"\mathit{{{name}}}" if plain else rf"\textit{{{escape(name)}}}"

    @staticmethod
    def subscript(stem: str, below: str) -> str:
        return f"{stem}_{{{below}}}"

    def number(self, value: float) -> str:
        digits, power = scientific(value)
        return rf"{digits} \times 10^{{{power}}}" if power else digits

    @staticmethod
    def brackets(text: str) -> str:
        return rf"\left({text}\right)"

    def multiply(self, factors: list[str]) -> str:
        return r" \cdot ".join(factors)

    def fraction(self, above: str, below: str) -> str:
        return rf"\frac{{{above}}}{{{below}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{{{base}}}^{{{exponent}}}"

    def call(self, name: str, arguments: list[str]) -> str:
        inside = ", ".join(arguments)
        if name == "sqrt":
            return rf"\sqrt{{{inside}}}"
        if name == "abs":
            return rf"\left|{inside}\right|"
        return _FUNCTIONS.get(name, f"\\{name}") + self.group(inside)

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        first = rf"{then} & \text{{if }} {left} \le {right}"
        second = rf"{{}}{otherwise} & \text{{otherwise}}"
        return self.group(rf"\begin{{array}}{{ll}} {first} \\ {second} \end{{array}}")


class NotebookNotation(LatexNotation):
    """Notebooks take any letter, and few of the commands that escape text."""

    @staticmethod
    def word(name: str) -> str:
        return rf"\mathit{{{' '.join(name.split()).translate(_MATH_ESCAPES)}}}"


def aligned(lines: list[Line], units: Sequence[str] = ()) -> str:
    """The body of an `align` environment; `units` are those of the first lines."""
    notes = (rf" \quad \text{{[{escape(unit)}]}}" if unit else "" for unit in units)
    return _BREAK.join(_wrapped(*line) + next(notes, "") for line in lines)


def _wrapped(name: str, terms: list[Signed]) -> str:
    lines = [f"{name} &= {'-' * terms[0][0]}{terms[0][1]}"]
    for minus, term in terms[1:]:
        if len(re.sub(r"\\[a-z]+|[{} ]", "", lines[-1] + term)) > _LINE:
            lines.append(r"&\quad")
        lines[-1] += f" {'-' if minus else '+'} {term}"
    return _BREAK.join(lines)


def escape(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return "".join(_ESCAPES.get(character) or _letter(character) for character in text)


def _letter(character: str) -> str:
    """pdfLaTeX stops at most other scripts, so it gets the code point; XeLaTeX, the letter."""
    if character.isprintable() and (character.isascii() or character in _LATIN):
        return character
    code = f"(U+{ord(character):04X})"
    return (
        rf"\ifdefined\Umathcode {character}\else {code}\fi{{}}" if character.isprintable() else code
    )
