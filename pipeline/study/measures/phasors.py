"""The complex signal behind an expression in dB or in magnitudes, such as `vdb(out) - vdb(in)`."""

import re
from itertools import accumulate

_LEVEL = re.compile(r"(?:([vi])db|db)\((.*)\)")
_MAGNITUDE = re.compile(r"(?:([vi])m|mag|magnitude|abs)\((.*)\)")


def phasor(expression: str) -> str:
    """An expression with the same gain that keeps the phase; the same one if none is plain."""
    terms, signs = _split(expression, "+-")
    if all(levels := [_inside(_LEVEL, term) for term in terms]):
        return _joined(levels, signs.replace("+", "*").replace("-", "/"))
    factors, operators = _split(expression, "*/")
    magnitudes = [_inside(_MAGNITUDE, factor) for factor in factors]
    if signs or not any(magnitudes):
        return expression
    return _joined([m or factor for m, factor in zip(magnitudes, factors, strict=True)], operators)


def _depths(text: str) -> list[int]:
    return list(accumulate((character == "(") - (character == ")") for character in text))


def _split(text: str, operators: str) -> tuple[list[str], str]:
    """The parts between the operators that stand outside all brackets, and those operators."""
    cuts = [i for i, depth in enumerate(_depths(text)) if depth == 0 and text[i] in operators]
    parts = [text[a + 1 : b].strip() for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]
    return parts, "".join(text[cut] for cut in cuts)


def _inside(call: re.Pattern[str], text: str) -> str:
    """The signal that this one call takes; empty if the text is anything else."""
    found = call.fullmatch(text)
    if not found or min(_depths(found[2]), default=-1) < 0:
        return ""
    return f"{found[1]}({found[2]})" if found[1] else f"({phasor(found[2])})"


def _joined(parts: list[str], operators: str) -> str:
    return "".join(before + part for before, part in zip(["", *operators], parts, strict=True))
