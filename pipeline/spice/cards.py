"""From the text of one file to its cards."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.text.decoding import decode

MAX_BYTES = 256 * 2**20
MAX_CARDS = 2_000_000

_COMMENT = re.compile(r";|//|(?:^|(?<=[\s,]))\$")
_PSPICE_COMMENT = re.compile(r";|//")  # there, `$N_0001` is a net
_BEFORE_SCRIPT_COMMENT = re.compile(r"(?:\"[^\"]*+\"|(?!;|//|\$ ).)*+")
_BEFORE_INCLUDE_COMMENT = re.compile(  # a path may hold `$NAME` and `//`
    r"\S+\s*(?:\"[^\"]*+\"|'[^']*+'|[^\s;]*+)(?:(?!;|\s\$|\s//).)*+"
)
_WORD = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\S+)")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_IGNORED_STARTS = '*=[]?()&%$"!:,'  # ngspice takes such a line for a comment
_CARDS_IN_SCRIPTS = (".opt", ".para", ".func")  # count as cards even inside .control
PASTED = str.maketrans(  # from a datasheet or a web page; \udcb5 is Latin-1's µ
    "µμ\udcb5\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "uuu-  "
)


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


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB")
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text:  # UTF-16, as LTspice may save
        text = re.sub(r"\r\n?", "\n", decode(path.read_bytes()) or "\0")
    if "\0" in text:
        raise UserError(f"{path} is not text; save it as UTF-8")
    return text


def read_commands(path: Path) -> list[Card]:
    """The commands of a start-up file."""
    cards = split_cards(f".control\n{read_text(path)}", str(path), first_line=0)
    return [card for card in cards if card.is_command]


def split_cards(text: str, file: str, is_pspice: bool = False, first_line: int = 1) -> list[Card]:
    """Like ngspice, read on after `.end`."""
    found: list[tuple[list[str], int, bool]] = []
    in_control = continued = False
    for number, line in enumerate(text.split("\n"), first_line):
        line = line.strip()
        is_command = in_control or line.startswith("*#")
        if not (line := _without_comment(line.removeprefix("*#"), is_command, is_pspice)):
            continue
        joins, continued = continued or line[0] == "+", line.endswith("\\\\")
        line = line.removesuffix("\\\\").removeprefix("+").strip()
        if joins and found:
            found[-1][0].append(line)
        elif joins:
            raise UserError(f"{file}, line {number}: a `+` line has no line to continue")
        elif line[:8].lower() == ".control" or line[:5].lower() == ".endc":
            in_control = line[1:3].lower() == "co"
        elif line and (is_command or line[0] not in _IGNORED_STARTS):
            found.append(([line], number, is_command))
            if len(found) > MAX_CARDS:
                raise UserError(f"{file} has more than {MAX_CARDS:,} lines")
    cards = (
        in_script(card) if is_command else card
        for parts, number, is_command in found
        if (card := Card(" ".join(parts), file, number)).keyword not in (".end", ".title")
    )
    return list(map(_plain, cards))


def in_script(card: Card) -> Card:
    """The line as it counts inside a .control block."""
    return card._replace(is_command=not card.keyword.startswith(_CARDS_IN_SCRIPTS))


def words(text: str) -> list[str]:
    return ["".join(groups) for groups in _WORD.findall(text)]


def expanded(name: str) -> str:
    return os.path.expanduser(os.path.expandvars(name))  # noqa: PTH111 (never raises)


def _without_comment(line: str, is_command: bool, is_pspice: bool) -> str:
    if line.startswith(("*", "#")):
        return ""
    if ";" not in line and "$" not in line and "//" not in line:
        return line
    if line[:4].lower() in (".inc", ".lib"):
        return _BEFORE_INCLUDE_COMMENT.findall(line)[0].rstrip()
    if is_command:
        return _BEFORE_SCRIPT_COMMENT.findall(line)[0].rstrip()
    return (_PSPICE_COMMENT if is_pspice else _COMMENT).split(line, maxsplit=1)[0].rstrip()


def _plain(card: Card) -> Card:
    if card.text.isascii() or card.keyword.startswith((".inc", ".lib")):
        return card
    text = card.text.translate(PASTED)
    if _NOT_TEXT.search(text):
        raise UserError(f"{card.place} is not UTF-8 text; save the file as UTF-8")
    return card._replace(text=text)
