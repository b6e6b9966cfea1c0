"""Finding a component's value, or an instance's parameter, by a name such as `r1` or `x1.m1.w`."""

import re
from collections.abc import Iterator, Sequence

from pipeline.errors import UserError
from pipeline.spice.cards import Card

_VALUE = r"\{[^{}]*\}|'[^']*'|[^\s=(),]+"
_WORD = re.compile(rf"(?:{_VALUE})(?!\S)")
_FIRST_SETTING = re.compile(r"\s(?:params:|[\w.]+\s*=)|$", re.I)
_WORDS_BEFORE_VALUE = dict.fromkeys("rclvik", 3) | dict.fromkeys("fh", 4) | dict.fromkeys("eg", 5)
_VALUE_KEYS = {"r": "r|resistance", "c": "c|capacitance", "l": "l|inductance", "v": "dc", "i": "dc"}


def find_component(circuit: Sequence[Card], name: str) -> tuple[int, str] | None:
    """The card's index, and its parameter ("" for its own value); None if there is no such card.

    A subcircuit's name stands for all its instances.
    """
    scopes = _scopes(circuit)
    scope, (first, *rest) = "", name.split(".")
    if first not in scopes[""] and first in scopes and rest:
        scope, (first, *rest) = first, rest
    while (index := scopes[scope].get(first)) is not None:
        card = circuit[index]
        called = _called(card)
        if not rest:
            return index, ""
        if rest[0] not in scopes.get(called, ()) or _setting(card.text, re.escape(rest[0])):
            return (index, rest[0]) if len(rest) == 1 else None
        if sum(_called(other) == called for other in circuit) > 1:
            shared = ".".join([called, *rest])
            raise UserError(f"{name}: {called} has several instances; {shared} varies them all")
        scope, (first, *rest) = called, rest
    return None


def component_names(circuit: Sequence[Card]) -> Iterator[str]:
    """What can be varied at the top level."""
    for name, index in _scopes(circuit)[""].items():
        if name[0] in "mxqdj":
            keys = re.findall(r"\s(\w+)\s*=", circuit[index].text.lower())
            yield from (f"{name}.{key}" for key in keys)
        elif value_span(circuit[index].text, ""):
            yield name


def value_span(text: str, key: str) -> tuple[int, int] | None:
    """Where a component's card gives this parameter, or its own value if `key` is ""."""
    kind = text[0].lower()
    keys = re.escape(key) if key else _VALUE_KEYS.get(kind)
    if keys and (match := _setting(text, keys)):
        return match.span(1)
    is_own = not key or re.fullmatch(_VALUE_KEYS.get(kind, ""), key)
    if not is_own or kind not in _WORDS_BEFORE_VALUE:
        return None
    before = re.match(rf"(?:\S+\s+){{{_WORDS_BEFORE_VALUE[kind]}}}", text)
    word = before and _WORD.match(text, before.end())
    return word.span() if word and word[0][0] in "{'+-.0123456789" else None


def _scopes(circuit: Sequence[Card]) -> dict[str, dict[str, int]]:
    """For each subcircuit ("" for the top level), the index of each of its components."""
    scopes: dict[str, dict[str, int]] = {"": {}}
    within = [""]
    for index, card in enumerate(circuit):
        if card.keyword in (".subckt", ".macro"):
            within.append(card.name)
            scopes.setdefault(card.name, {})
        elif card.keyword in (".ends", ".eom"):
            within = within[:-1] or [""]
        elif card.text[0] != ".":
            scopes[within[-1]].setdefault(card.keyword, index)
    return scopes


def _called(card: Card) -> str:
    """The subcircuit of an instance; for any other card, a name that none has."""
    if card.text[0] not in "xX":
        return " "
    return _FIRST_SETTING.split(card.text.lower(), maxsplit=1)[0].split()[-1]


def _setting(text: str, keys: str) -> re.Match[str] | None:
    joint = r"(?:\s*=\s*|\s+)" if text[0] in "vViI" else r"\s*=\s*"
    after_nodes = re.match(r"(?:\S+\s+){2}\S+|", text)
    start = after_nodes.end() if after_nodes and text[0] not in "xX" else 0
    return re.compile(rf"\s(?:{keys}){joint}({_VALUE})", re.I).search(text, start)
