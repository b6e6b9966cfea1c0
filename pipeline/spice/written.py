"""A deck in the user's own lines, changed only where a study sets something.

An include stays an include, unless a line within it has to change.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from pipeline.spice.cards import PASTED, Card, read_text, words
from pipeline.spice.deck import Deck, Written
from pipeline.spice.script import ANALYSES
from pipeline.spice.sections import Texts
from pipeline.spice.slots import TEMPERATURE, Slot, sets_temperature
from pipeline.spice.sources import Files, Included, Place, is_include, read_sources, section_cards

LARGE = 1_000_000  # characters; ngspice takes about half a second for each million
_OF_ONE_RUN = (".meas", ".four", *(f".{analysis}" for analysis in ANALYSES))
_ADDED = (".options", ".save", ".temp")
_END = re.compile(r"\s*\.end(?!\S)", re.I)
_CONTROL = re.compile(r"\s*\.(?:control|endc)", re.I)


def to_simulate(deck: Deck, files: Files) -> Written:
    """With no script, only this run's analyses, and of a large library only the files in use."""
    return _Writer(deck, files, keeps_script=False, is_to_simulate=True).written()


def keeps_script(deck: Deck) -> bool:
    """False if the user's script would overrule the temperature that a point sets."""
    if not any(slot.name == TEMPERATURE and not slot.key for slot in deck.slots):
        return True
    path, startup, texts, _ = deck.origin
    cards = read_sources(path, startup.lines, Texts(texts)).cards
    return not sets_temperature([card for card in cards if card.is_command])


def to_keep(deck: Deck, keeps_script: bool) -> Written:
    """For the user, and to run from any folder."""
    return _Writer(deck, {}, keeps_script, is_to_simulate=False).written()


class _Writer:
    def __init__(self, deck: Deck, files: Files, keeps_script: bool, is_to_simulate: bool) -> None:
        self.deck, self.keeps_script, self.is_to_simulate = deck, keeps_script, is_to_simulate
        path, startup, texts, _ = deck.origin
        self.sources = read_sources(path, startup.lines, Texts(texts), files)
        self.slots: dict[Place, list[Slot]] = defaultdict(list)
        for slot in deck.slots:
            self.slots[_place(deck.circuit[slot.line])].append(slot)
        self.read = {_place(card) for card in self.sources.cards} | self.sources.includes.keys()
        self.changes = dict(self._changes())
        if is_to_simulate and sum(len(card.text) for card in self.sources.cards) > LARGE:
            self.changes |= dict.fromkeys(self._idle_includes(), "")

    def written(self) -> Written:
        lines = list(self._lines(Included(self.deck.origin.path), Card("")))
        for index, card in enumerate(self.deck.circuit):
            if not card.line and card.keyword in _ADDED:
                lines.append((card.text, [slot for slot in self.deck.slots if slot.line == index]))
        slots = (slot._replace(line=i) for i, (_, own) in enumerate(lines) for slot in own)
        return Written(tuple(text for text, _ in lines), tuple(slots))

    def _changes(self) -> Iterator[tuple[Place, str]]:
        """The new text of each card that cannot stay as it is; "" leaves it out."""
        ours = {_place(card): card.text for card in self.deck.circuit}
        own = {_place(card): card.text for cards in self.sources.files.values() for card in cards}
        for card in self.sources.cards:
            place = _place(card)
            is_other_run = place not in ours and card.keyword.startswith(_OF_ONE_RUN)
            if not self.keeps_script if card.is_command else self.is_to_simulate and is_other_run:
                yield place, ""
            elif card.keyword.startswith(".opt") and ours.get(place, card.text) != card.text:
                yield place, ours[place]
            elif place in self.slots or card.text != own[place]:
                yield place, card.text

    def _idle_includes(self) -> Iterator[Place]:
        """The includes of whole files of which the circuit uses nothing."""
        used = set(map(_place, self.deck.circuit))
        for place, part in self.sources.includes.items():
            if not self._holds(used, part, Card("")):
                yield place

    def _cards(self, part: Included, caller: Card) -> list[Card]:
        cards = self.sources.files[part.path]
        return section_cards(cards, part.section, caller) if part.section else cards

    def _lines(self, part: Included, caller: Card) -> Iterator[tuple[str, Sequence[Slot]]]:
        text = read_text(part.path).translate(PASTED).encode(errors="replace").decode()
        raw = text.rstrip().split("\n")
        starts = [card.line for card in self.sources.files[part.path]]
        ends = dict(zip(starts, [*starts[1:], len(raw) + 1], strict=False))
        if not part.section:
            yield from self._kept(_opening(raw[: min(starts, default=len(raw) + 1) - 1], caller))
        for card in self._cards(part, caller):
            own, after = _own_lines(raw[card.line - 1 : ends[card.line] - 1])
            place = _place(card)
            if place in self.sources.includes and place not in self.changes:
                yield from self._include(card, own, self.sources.includes[place])
            elif self.changes.get(place):
                yield self.changes[place], self.slots.get(place, ())
            elif place in self.read and place not in self.changes:
                yield from self._kept(own)
            yield from self._kept(after)

    def _kept(self, lines: Sequence[str]) -> Iterator[tuple[str, Sequence[Slot]]]:
        for line in lines:
            if not _END.match(line) and (self.keeps_script or not _CONTROL.match(line)):
                yield line, ()

    def _include(
        self, card: Card, own: Sequence[str], part: Included
    ) -> Iterator[tuple[str, Sequence[Slot]]]:
        """Older versions of ngspice expand no `$NAME`, so the path is given in full."""
        path = f'"{part.path}"' if re.search(r"[^\w/.+-]", str(part.path)) else str(part.path)
        line = f"{card.text.split()[0]} {path} {part.section}".rstrip()
        is_opened = self._holds(self.changes, part, card) or self._is_slow(part, card)
        if not is_opened and words(line.lower()) == words(card.text.lower()):
            yield from self._kept(own)
            return
        yield f"* {card.text.encode(errors='replace').decode()}", ()
        yield from self._lines(part, card) if is_opened else [(line, ())]

    def _holds(self, places: Container[Place], part: Included, caller: Card) -> bool:
        includes = self.sources.includes
        return any(
            (place := _place(card)) in places
            or (place in includes and self._holds(places, includes[place], card))
            for card in self._cards(part, caller)
        )

    def _is_slow(self, part: Included, caller: Card) -> bool:
        """ngspice reads what every section includes, which for a foundry's corners takes long."""
        if not self.is_to_simulate or not part.section:
            return False
        others = set(self.sources.files[part.path]).difference(self._cards(part, caller))
        return any(is_include(card) and card.keyword != ".lib" for card in others)


def _place(card: Card) -> Place:
    return card.file, card.line


def _opening(lines: Sequence[str], caller: Card) -> list[str]:
    """What comes before a file's first card, with a deck's title made a comment."""
    if caller.text or not lines or lines[0].startswith("*"):
        return list(lines)
    return [f"* {lines[0]}", *lines[1:]]


def _own_lines(lines: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """A card's lines, and those between it and the next card."""
    pairs = enumerate(pairwise(lines), 2)
    joined = (n for n, (a, b) in pairs if b.lstrip().startswith("+") or a.rstrip().endswith("\\\\"))
    count = max(joined, default=1)
    return lines[:count], lines[count:]
