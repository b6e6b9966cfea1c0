"""The files that a script writes and reads.

Results are taken from ngspice's memory, so a script's files matter only if it reads them back.
Then they go to the scratch folder in which it runs; otherwise they are never written.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pipeline.spice.cards import Card
from pipeline.spice.script import CONDITIONS, verbs

_WRITERS = verbs("write wrdata wrs2p wrnodev eprvcd snsave")
_READERS = verbs("load source snload")
_NAME = r"(\"[^\"]*\"|'[^']*'|[^\s<>]+)"
_UNQUOTED = r"(?:\"[^\"]*\"|[^<>\"])*+"
_ARGUMENT = re.compile(rf"\S+\s+{_NAME}")
_OUTPUT = re.compile(rf"{_UNQUOTED}>+&?\s*{_NAME}")
_INPUT = re.compile(rf"{_UNQUOTED}<\s*{_NAME}")
_REDIRECTION = re.compile(rf"(\"[^\"]*\")|\s*>+&?\s*{_NAME}")
_DATA_FILE = re.compile(r"file\s*=\s*\"([^\"]+)\"", re.I)


def reads_files(commands: Iterable[Card]) -> bool:
    return any(map(_read, commands))


def writes_file(card: Card) -> bool:
    match = _written(card)
    return match is not None and match[1] != os.devnull


def without_redirection(text: str) -> str:
    return _REDIRECTION.sub(lambda match: match[1] or "", text)


def in_scratch(commands: Sequence[Card], folder: Path) -> list[Card]:
    """The script with its own files in the working folder, and the others read from `folder`."""
    if not reads_files(commands):
        return list(_without_writing(commands))
    own = {_path(match).name for match in map(_written, commands) if match}
    placed = []
    for card in commands:
        if match := _written(card) or _read(card):
            path = _path(match)
            if path.name in own and writes_file(card) | bool(_read(card)):
                card = _with_name(card, match, path.name)
            elif (folder / path).is_file():
                card = _with_name(card, match, str(folder / path))
        placed.append(card)
    return [card for card in placed if card.keyword != "cd"]


def data_files(cards: Iterable[Card], folder: Path) -> Iterator[Path]:
    """The files that ngspice itself opens for these cards and commands."""
    for card in cards:
        paths = map(Path, _DATA_FILE.findall(card.text) if '"' in card.text else ())
        read = [_path(match)] if card.is_command and (match := _read(card)) else []
        yield from filter(os.path.isfile, (folder / path for path in (*paths, *read)))


def _without_writing(commands: Iterable[Card]) -> Iterator[Card]:
    for card in commands:
        if card.keyword == "wrdata" and (match := _written(card)):  # it may name results
            yield _with_name(card, match, os.devnull)
        elif card.keyword in CONDITIONS:
            yield card
        elif card.keyword not in _WRITERS and card.keyword != "cd":
            is_report = card.keyword in ("echo", "print", "meas", "fourier")
            yield card._replace(text=without_redirection(card.text)) if is_report else card


def _written(card: Card) -> re.Match[str] | None:
    if card.keyword in _WRITERS:
        return _ARGUMENT.match(card.text)
    return None if card.keyword in CONDITIONS else _OUTPUT.match(card.text)


def _read(card: Card) -> re.Match[str] | None:
    if card.keyword in _READERS:
        return _ARGUMENT.match(card.text)
    return _INPUT.match(card.text) if card.keyword in ("set", "setcs") else None


def _path(match: re.Match[str]) -> Path:
    return Path(match[1].strip("\"'"))


def _with_name(card: Card, match: re.Match[str], name: str) -> Card:
    word = f"'{name}'" if " " in name else name
    return card._replace(text=card.text[: match.start(1)] + word + card.text[match.end(1) :])
