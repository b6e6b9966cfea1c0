"""Reading a deck, with all that it includes, into one flat list of cards.

ngspice then need not open a file of the user's: what it runs is exactly what was checked, hashed
and sent to other machines.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.spice.cards import (
    MAX_BYTES,
    MAX_CARDS,
    Card,
    expanded,
    in_script,
    read_text,
    split_cards,
    words,
)
from pipeline.spice.sections import Texts

MAX_INCLUDES = 20_000
MAX_NESTING = 40

_DIALECT = re.compile(r"ngbehavior\s*=\s*\"?(\w*)", re.I)
_SOURCE_PATH = re.compile(r"sourcepath\s*=\s*\((.*)\)", re.I)

Place = tuple[str, int]  # a card's file and line
Files = dict[tuple[Path, bool], list[Card]]  # those read so far, to share between readings


class Included(NamedTuple):
    """A file, or one section of it."""

    path: Path
    section: str = ""


class Sources(NamedTuple):
    cards: list[Card]  # after the title, with each include replaced by what it brings
    files: dict[Path, list[Card]]  # each file's own cards
    includes: dict[Place, Included]


def read_sources(
    path: Path, startup: Sequence[str] = (), texts: Texts | None = None, files: Files | None = None
) -> Sources:
    """The deck, read under these lines of `.spiceinit`."""
    texts, files = texts or Texts({}), {} if files is None else files
    if survey := texts.for_survey():
        read_sources(path, startup, survey, files)
        texts.choose(survey.lines)
    reader = _Reader(path, "\n".join(startup), texts, files)
    return Sources(list(reader.read()), reader.files, reader.parts)


def read_cards(path: Path) -> list[Card]:
    return read_sources(path).cards


def is_include(card: Card) -> bool:
    return card.text[:4].lower() in (".inc", ".lib")


def section_cards(cards: list[Card], name: str, caller: Card) -> list[Card]:
    starts = _section_starts(cards)
    if name not in starts:
        known = ", ".join(starts) or "none"
        raise UserError(f"{caller.place}: the library has no section {name}; it has {known}")
    for end in range(starts[name], len(cards)):
        if cards[end].text[:5].lower() == ".endl":
            return cards[starts[name] + 1 : end]
    raise UserError(f"{cards[starts[name]].place}: section {name} has no .endl")


class _Reader:
    def __init__(self, deck: Path, settings: str, texts: Texts, shared: Files) -> None:
        self.deck, self.texts, self.shared = deck, texts, shared
        dialect = "".join(_DIALECT.findall(settings)[-1:]).lower()
        self.is_pspice = "ps" in dialect
        self.whole_libraries = self.is_pspice or "lt" in dialect  # there, `.lib` is `.include`
        self.source_path = words(" ".join(_SOURCE_PATH.findall(settings)))
        self.files: dict[Path, list[Card]] = {}
        self.parts: dict[Place, Included] = {}
        self.cards = self.includes = self.size = 0

    def read(self) -> Iterator[Card]:
        title, _, body = read_text(self.deck).partition("\n")
        body = f"{title if is_include(Card(title)) else ''}\n{body}"  # obeyed even in a title
        self.files[self.deck] = split_cards(body, str(self.deck), self.is_pspice)
        return self._expand(self.files[self.deck], [Included(self.deck.resolve())])

    def _expand(self, cards: list[Card], trail: list[Included]) -> Iterator[Card]:
        section = None  # one that is defined here, not called
        fills = self.texts.values and not _in_library(trail)
        for card in cards:
            card = card._replace(text=self.texts.filled(card.text)) if fills else card
            if card.text[:5].lower() == ".endl":
                section = None
            elif section:
                continue
            elif not is_include(card):
                yield card
            elif self._opens_section(card):
                section = card
            else:
                included = self._include(card, trail)
                yield from map(in_script, included) if card.is_command else included
        if section:
            raise UserError(f"{section.place}: {section.name} is no file, and has no .endl")

    def _opens_section(self, card: Card) -> bool:
        names = _arguments(card)
        if card.keyword.startswith(".inc") or self.whole_libraries or len(names) != 1:
            return False
        return "." not in names[0] and not any(map(os.path.isfile, self._places(card, names[0])))

    def _include(self, card: Card, trail: list[Included]) -> Iterator[Card]:
        names = _arguments(card)
        if not names:
            raise UserError(f"{card.place}: {card.keyword} names no file")
        path = self._find(card, names[0])
        is_section = card.keyword.startswith(".lib") and len(names) > 1
        section = names[1].lower() if is_section else ""
        if (key := (path, self.is_pspice)) not in self.shared:
            self.shared[key] = split_cards(read_text(path), str(path), self.is_pspice)
        cards = self.files.setdefault(path, self.shared[key])
        if section and not _in_library(trail):
            section = self.texts.section(section, _section_starts(cards))
        if (part := Included(path.resolve(), section)) in trail:
            raise UserError(f"{card.place}: {names[0]} includes itself")
        self.parts[card.file, card.line] = Included(path, section)
        cards = section_cards(cards, section, card) if section else cards
        self._count(card, cards, len(trail))
        return self._expand(cards, [*trail, part])

    def _count(self, card: Card, included: list[Card], nesting: int) -> None:
        self.includes += 1
        self.cards += len(included)
        self.size += sum(len(card.text) for card in included)
        for count, limit, what in (
            (nesting, MAX_NESTING, "levels of includes"),
            (self.includes, MAX_INCLUDES, "includes"),
            (self.cards, MAX_CARDS, "lines"),
            (self.size, MAX_BYTES, "characters"),
        ):
            if count > limit:
                raise UserError(f"{card.place}: the deck has more than {limit:,} {what}")

    def _find(self, card: Card, name: str) -> Path:
        for path in filter(os.path.isfile, self._places(card, name)):
            return path
        if unset := re.search(r"\$\{?(\w+)", os.path.expandvars(name)):
            raise UserError(f"{card.place}: set the environment variable {unset[1]} to find {name}")
        raise UserError(f"{card.place}: cannot find {os.path.expandvars(name)}")

    def _places(self, card: Card, name: str) -> Iterator[Path]:
        """In the deck's folder, along sourcepath, by the card, and by the files read before."""
        for folder in ("", *self.source_path):
            yield self.deck.parent / expanded(folder) / expanded(name)
        yield Path(card.file).parent / expanded(name)
        yield from (path.parent / expanded(name) for path in self.files)


def _arguments(card: Card) -> list[str]:
    return words(card.text)[1:]


def _in_library(trail: list[Included]) -> bool:
    return any(part.section for part in trail)


def _section_starts(cards: list[Card]) -> dict[str, int]:
    """Of two sections with one name, the first counts."""
    starts: dict[str, int] = {}
    for index, card in enumerate(cards):
        if card.text[:4].lower() == ".lib" and len(_arguments(card)) == 1:
            starts.setdefault(_arguments(card)[0].lower(), index)
    return starts
