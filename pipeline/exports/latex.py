"""An `align*` environment a target, for LaTeX with amsmath."""

import re
import unicodedata

from caffeine.model import Model
from pipeline.exports.names import comments
from pipeline.exports.notation import Signed
from pipeline.exports.typesetting import Typeset, reads_as_one_name, scientific
from pipeline.store.models import SavedModels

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
_FUNCTIONS = {"log": r"\ln", "log10": r"\log_{10}"}


class LatexNotation(Typeset):
    @staticmethod
    def symbol(name: str) -> str:
        if name in _GREEK.values():
            return f"\\{name}"
        if re.fullmatch("[A-Za-z][A-Za-z0-9]*", name):
            return rf"\mathit{{{name}}}"
        text = rf"\textit{{{_escape(name)}}}"
        return text if reads_as_one_name(name) else f"({text})"

    @staticmethod
    def subscript(letter: str, number: int) -> str:
        return f"{letter}_{{{number}}}"

    def number(self, value: float) -> str:
        digits, power = scientific(value)
        return rf"{digits} \times 10^{{{power}}}" if power else digits

    def brackets(self, text: str) -> str:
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


def _escape(text: str) -> str:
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


def write(saved: SavedModels, models: dict[str, Model]) -> str:
    names = [item.name for item in saved.inputs] + list(models)
    labels = {name: " ".join(name.split()) for name in names}
    header = "".join(f"% {line}\n" for line in comments(saved, models, labels))
    return header + "".join(
        _equation(target, saved.target(target).unit, model) for target, model in models.items()
    )


def _equation(target: str, unit: str, model: Model) -> str:
    first, *others = [_lines(*line) for line in LatexNotation.lines(target, model)]
    first += rf" \quad \text{{[{_escape(unit)}]}}" if unit else ""
    return "\\begin{align*}\n" + _BREAK.join([first, *others]) + "\n\\end{align*}\n"


def _lines(name: str, terms: list[Signed]) -> str:
    lines = [f"{name} &= {'-' * terms[0][0]}{terms[0][1]}"]
    for minus, term in terms[1:]:
        if len(re.sub(r"\\[a-z]+|[{} ]", "", lines[-1] + term)) > _LINE:
            lines.append(r"&\quad")
        lines[-1] += f" {'-' if minus else '+'} {term}"
    return _BREAK.join(lines)
