"""The arithmetic within cards: where it stands, its calls, and which names can affect it."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from pipeline.spice.cards import Card

NAME = r"(?<![\w.])[a-z_]\w*"
_WRAPPED = r"\{(?:[^{}]|\{[^{}]*\})*+\}|'[^']*'"
_BRACKETS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*+\)"
# Plain numbers, of which a model has hundreds, are not worth a match.
_EXPRESSION = re.compile(
    rf"{_WRAPPED}|(?<==)(?!\s*+[-+]?[\d.]++(?:e[-+]?\d+)?[a-z]*+(?:[\s)]|$))\s*+"
    rf"(?:[^\s(){{}}'\"=]|{_BRACKETS})++",
    re.I,
)
_VALUE = re.compile(r"(?<==).*")
_SOURCE_VALUE = re.compile(r"(?<==).*?(?=\s+\w+\s*=(?!=)|$)")
_TOKEN = re.compile(r"\*\*|[\d.]+(?:e[-+]?\d+)?\w*|\w+|\S")
_ZERO = re.compile(r"0+\.?0*(?:e[-+]?\d+)?")


def rewrite_expressions(card: Card, rewrite: Callable[[str, str], str]) -> Card:
    """The card with `rewrite(key, expression)` for each; `key` is what the expression sets."""

    def replaced(match: re.Match[str]) -> str:
        old = match[0].strip()
        before = card.text[max(match.start() - 200, 0) : match.start()].rstrip()
        key = re.split(r"[\s(]", before[:-1].rstrip())[-1].lower() if before[-1:] == "=" else ""
        if (new := rewrite(key, old)) == old:
            return match[0]
        return new if card.keyword[0] == "b" else f"{{{unwrapped(new)}}}"

    return card._replace(text=_pattern(card).sub(replaced, card.text))


def expressions(card: Card) -> list[str]:
    return _pattern(card).findall(card.text)


def _pattern(card: Card) -> re.Pattern[str]:
    """The value of a parameter or of a B source may hold spaces without any wrapping."""
    if card.keyword.startswith(".para"):
        return _VALUE
    return _SOURCE_VALUE if card.keyword[0] == "b" else _EXPRESSION


def unwrapped(expression: str) -> str:
    """With brackets for braces and quotes, so that it can stand inside another."""
    text = expression.strip()
    if re.fullmatch(_WRAPPED, text):
        text = text[1:-1]
    return re.sub(r"'([^']*)'", r"(\1)", text).replace("{", "(").replace("}", ")")


def call_arguments(text: str, start: int) -> tuple[list[str], int] | None:
    """The arguments of a call whose name ends at `start`, and where the call ends."""
    if not text[start:].lstrip().startswith("("):
        return None
    depth, cuts = 0, [text.index("(", start)]
    for index in range(cuts[0], len(text)):
        depth += {"(": 1, ")": -1}.get(text[index], 0)
        if not depth or (depth == 1 and text[index] == ","):
            cuts.append(index)
        if not depth:
            parts = [text[a + 1 : b].strip() for a, b in pairwise(cuts)]
            return [part for part in parts if part], index + 1
    return None


def is_zero(text: str) -> bool:
    return bool(_ZERO.fullmatch(unwrapped(text).strip().lower()))


@dataclass
class _Sum:
    """A bracket being read: the names of its finished terms, and its open product."""

    names: set[str] = field(default_factory=set)
    factors: set[str] = field(default_factory=set)
    is_muted: bool = False

    def end_term(self) -> set[str]:
        self.names |= set() if self.is_muted else self.factors
        self.factors, self.is_muted = set(), False
        return self.names


def heard_names(text: str, zeros: Collection[str]) -> set[str]:
    """The words of the text, less those that are only ever multiplied by one of `zeros`."""
    sums = [_Sum()]
    for before, token, after in _neighbours(_TOKEN.findall(text.lower())):
        is_operand = token[0].isalnum() or token[0] in "_."
        if is_operand and before not in ("*", "/", "^", "**"):
            sums[-1].end_term()
        if token == "(":
            if before == ")":
                sums[-1].end_term()
            sums.append(_Sum())
        elif token == ")" and len(sums) > 1:
            inner = sums.pop().end_term()
            sums[-1].factors |= inner
        elif is_operand:
            sums[-1].factors.add(token)
            is_factor = before not in ("/", "^", "**", "!") and after not in ("^", "**", "(")
            sums[-1].is_muted |= is_factor and (token in zeros or bool(_ZERO.fullmatch(token)))
        elif token not in ("*", "/", "^", "**"):
            sums[-1].end_term()
    return set().union(*(open_sum.end_term() for open_sum in sums))


def _neighbours(tokens: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
