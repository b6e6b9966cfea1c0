"""Reading a deck, with all that it includes, into one flat list of cards.

ngspice then never opens a file of the user's: what it runs is exactly what was checked, hashed
and sent to other machines.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.spice.sections import Texts

MAX_BYTES = 256 * 2**20
MAX_CARDS = 2_000_000
MAX_INCLUDES = 20_000
MAX_NESTING = 40

_COMMENT = re.compile(r";|//|(?:^|(?<=[\s,]))\$")
_SCRIPT_COMMENT = re.compile(r";|//|\$ ")
_ARGUMENT = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\S+)")
_PSPICE = re.compile(r"ngbehavior\s*=\s*\"?\w*(?:ps|lt)", re.I)
_SOURCE_PATH = re.compile(r"sourcepath\s*=\s*\((.*)\)", re.I)
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_PASTED = str.maketrans(  # from a datasheet or a web page; \udcb5 is Latin-1's µ
    "µμ\udcb5\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "uuu-  "
)
_IGNORED_STARTS = '*=[]?()&%$"!:,'  # ngspice takes such a line for a comment


class Card(NamedTuple):
    """One logical line: comments removed, continuations joined."""

    text: str
    file: str = ""
    line: int = 0
    is_command: bool = False  # from a .control block or a `*#` line

    @property
    def keyword(self) -> str:
        return self.text.split(None, 1)[0].lower()

    @property
    def name(self) -> str:
        """The second word, which names a model, a subcircuit or a section."""
        return "".join(self.text.split(None, 2)[1:2]).lower()

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.file


Files = dict[Path, list[Card]]  # those read so far, to share between readings


def read_cards(
    path: Path, startup: Sequence[str] = (), texts: Texts | None = None, files: Files | None = None
) -> list[Card]:
    """The deck's cards after its title, read under these lines of `.spiceinit`."""
    texts, files = texts or Texts({}), {} if files is None else files
    if survey := texts.for_survey():
        read_cards(path, startup, survey, files)
        texts.choose(survey.lines)
    reader = _Reader(path, "\n".join(startup), texts, files)
    return list(reader.read())


def read_commands(path: Path) -> list[Card]:
    """The commands of a start-up file."""
    cards = _split_cards(f".control\n{read_text(path)}", str(path), first_line=0)
    return [card for card in cards if card.is_command]


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB")
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text


class _Reader:
    def __init__(self, deck: Path, settings: str, texts: Texts, files: Files) -> None:
        self.deck, self.texts, self.files = deck, texts, files
        self.whole_libraries = bool(_PSPICE.search(settings))  # there, `.lib` is `.include`
        self.source_path = _words(" ".join(_SOURCE_PATH.findall(settings)))
        self.cards = self.includes = self.size = 0

    def read(self) -> Iterator[Card]:
        title, _, body = read_text(self.deck).partition("\n")
        if title.lower().startswith((".inc", ".lib")):  # ngspice obeys these even in a title
            body, first_line = f"{title}\n{body}", 1
        else:
            first_line = 2
        cards = _split_cards(body, str(self.deck), first_line)
        return self._expand(cards, [(self.deck.resolve(), "")])

    def _expand(self, cards: list[Card], trail: list[tuple[Path, str]]) -> Iterator[Card]:
        section = None  # one that is defined here, not called
        fills = self.texts.values and not _in_library(trail)
        for card in cards:
            card = card._replace(text=self.texts.filled(card.text)) if fills else card
            keyword = card.keyword if card.text.startswith(".") else ""
            if keyword.startswith(".endl"):
                section = None
            elif section:
                continue
            elif not keyword.startswith((".inc", ".lib")):
                yield card
            elif self._opens_section(card):
                section = card
            else:
                yield from self._include(card, trail)
        if section:
            raise UserError(f"{section.place}: {section.name} is no file, and has no .endl")

    def _opens_section(self, card: Card) -> bool:
        words = _arguments(card)
        if card.keyword.startswith(".inc") or self.whole_libraries or len(words) != 1:
            return False
        return "." not in words[0] and not any(map(os.path.isfile, self._places(card, words[0])))

    def _include(self, card: Card, trail: list[tuple[Path, str]]) -> Iterator[Card]:
        words = _arguments(card)
        if not words:
            raise UserError(f"{card.place}: {card.keyword} names no file")
        path = self._find(card, words[0])
        is_section = card.keyword.startswith(".lib") and len(words) > 1
        section = words[1].lower() if is_section else ""
        if path not in self.files:
            self.files[path] = _split_cards(read_text(path), str(path), first_line=1)
        if section and not _in_library(trail):
            section = self.texts.section(section, _section_starts(self.files[path]))
        if (path.resolve(), section) in trail:
            raise UserError(f"{card.place}: {words[0]} includes itself")
        cards = _section(self.files[path], section, card) if section else self.files[path]
        self._count(card, cards, len(trail))
        return self._expand(cards, [*trail, (path.resolve(), section)])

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

    def _places(self, card: Card, name: str) -> list[Path]:
        """As ngspice started in the deck's folder looks: there, along sourcepath, by the card."""
        folders = [self.deck.parent / _expanded(folder) for folder in ("", *self.source_path)]
        return [folder / _expanded(name) for folder in (*folders, Path(card.file).parent)]


def _expanded(name: str) -> str:
    return os.path.expanduser(os.path.expandvars(name))  # noqa: PTH111 (never raises)


def _words(text: str) -> list[str]:
    return ["".join(groups) for groups in _ARGUMENT.findall(text)]


def _arguments(card: Card) -> list[str]:
    return _words(card.text)[1:]


def _in_library(trail: list[tuple[Path, str]]) -> bool:
    return any(section for _, section in trail)


def _section_starts(cards: list[Card]) -> dict[str, int]:
    return {
        card.name: i
        for i, card in enumerate(cards)
        if card.text[:4].lower() == ".lib" and len(_arguments(card)) == 1
    }


def _section(cards: list[Card], name: str, caller: Card) -> list[Card]:
    starts = _section_starts(cards)
    if name not in starts:
        known = ", ".join(starts) or "none"
        raise UserError(f"{caller.place}: the library has no section {name}; it has {known}")
    for end in range(starts[name], len(cards)):
        if cards[end].text[:5].lower() == ".endl":
            return cards[starts[name] + 1 : end]
    raise UserError(f"{cards[starts[name]].place}: section {name} has no .endl")


def _split_cards(text: str, file: str, first_line: int) -> list[Card]:
    """Like ngspice, read on after `.end`."""
    found: list[tuple[list[str], int, bool]] = []
    in_script = continued = False
    for number, line in enumerate(text.split("\n"), first_line):
        line = line.strip()
        is_command = in_script or line.startswith("*#")
        if not (line := _without_comment(line.removeprefix("*#"), is_command)):
            continue
        joins, continued = continued or line[0] == "+", line.endswith("\\\\")
        line = line.removesuffix("\\\\").removeprefix("+").strip()
        if joins and found:
            found[-1][0].append(line)
        elif joins:
            raise UserError(f"{file}, line {number}: a `+` line has no line to continue")
        elif line[:8].lower() == ".control" or line[:5].lower() == ".endc":
            in_script = line[1] in "cC"
        elif line and (is_command or line[0] not in _IGNORED_STARTS):
            found.append(([line], number, is_command))
            if len(found) > MAX_CARDS:
                raise UserError(f"{file} has more than {MAX_CARDS:,} lines")
    cards = (Card(" ".join(parts), file, *rest) for parts, *rest in found)  # type: ignore[arg-type]
    return [_plain(card) for card in cards if card.keyword not in (".end", ".title")]


def _without_comment(line: str, is_command: bool) -> str:
    if line.startswith(("*", "#")):
        return ""
    if ";" not in line and "$" not in line and "//" not in line:
        return line
    if line[:4].lower() in (".inc", ".lib"):  # a path may hold `$NAME` and `//`
        return re.split(r";|\s\$\s|\s//\s", line, maxsplit=1)[0].rstrip()
    return (_SCRIPT_COMMENT if is_command else _COMMENT).split(line, maxsplit=1)[0].rstrip()


def _plain(card: Card) -> Card:
    if card.text.isascii() or card.keyword.startswith((".inc", ".lib")):
        return card
    text = card.text.translate(_PASTED)
    if _NOT_TEXT.search(text):
        raise UserError(f"{card.place} is not UTF-8 text; save the file as UTF-8")
    return card._replace(text=text)
