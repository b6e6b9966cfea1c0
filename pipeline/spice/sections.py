"""Text values in a deck: `process` picks library sections, and any other fills its `{name}`."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pipeline.errors import UserError

_PROCESS = re.compile(r"process([1-9]\d?)?")

log = logging.getLogger(__name__)


class LibraryLine(NamedTuple):
    own: str  # the section that it names
    known: Collection[str]  # those that its library has


def picks_sections(name: str) -> bool:
    return bool(_PROCESS.fullmatch(name.lower()))


class Texts:
    """The text values for one reading of one deck, by lower-case name."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.lines: list[LibraryLine] = []  # those read so far
        self.used: set[str] = set()
        self._chosen: list[str] = []

    def for_survey(self) -> "Texts | None":
        """Those for a first reading, if `process` must know all the lines to choose among them."""
        others = {name: value for name, value in self.values.items() if not picks_sections(name)}
        return Texts(others) if "process" in self.values else None

    def choose(self, lines: Sequence[LibraryLine]) -> None:
        """Given the lines that the survey found. `process2` sets the second of them alone."""
        free = [i for i in range(len(lines)) if f"process{i + 1}" not in self.values]
        self._chosen = [line.own for line in lines]
        if free:
            self.used.add("process")
            moved = _moved([lines[i] for i in free], self.values["process"].lower())
            for index, section in zip(free, moved, strict=True):
                self._chosen[index] = section

    def section(self, own: str, known: Collection[str]) -> str:
        """The section for the deck's next `.lib` line."""
        self.lines.append(LibraryLine(own, known))
        if (name := f"process{len(self.lines)}") in self.values:
            self.used.add(name)
            return self.values[name].lower()
        return self._chosen[len(self.lines) - 1] if self._chosen else own

    def filled(self, text: str) -> str:
        for name, value in self.values.items():
            text, count = re.subn(rf"(?i)\{{\s*{re.escape(name)}\s*\}}", value, text)
            self.used.update([name] * count)
        return text


def _moved(lines: Sequence[LibraryLine], value: str) -> list[str]:
    """Each line's section for a value of `process`, such as `ss` or `ss+res_ff`.

    Each part sets the line that is named most like it. The other lines follow the first part.
    """
    if (parts := value.split("+"))[1:] and len(parts) > len(lines):
        raise UserError(f"process={value} names more sections than the deck has `.lib` lines")
    chosen: dict[int, str] = {}
    for part in parts:
        free = [index for index in range(len(lines)) if index not in chosen]
        chosen[min(free, key=lambda index: _unlikeness(lines[index], part))] = part
    leader = lines[next(iter(chosen))].own
    return [chosen.get(i) or _following(line, leader, parts[0]) for i, line in enumerate(lines)]


def _unlikeness(line: LibraryLine, section: str) -> tuple[bool, int, int]:
    own, wanted = line.own.split("_"), section.split("_")
    return section not in line.known, -len({*own[:-1]} & {*wanted[:-1]}), len(own)


def _following(line: LibraryLine, old: str, new: str) -> str:
    """As `typical` becomes `ss`, `bjt_typical` becomes `bjt_ss`, if the library has that."""
    before, after, own = old.split("_"), new.split("_"), line.own.split("_")
    gone = [word for word in before if word not in after]
    come = [word for word in after if word not in before]
    alike = (
        "_".join(word if each in gone else each for each in own) for word in ["_".join(come), *come]
    )
    section = next((name for name in alike if name in line.known), line.own)
    if section == line.own and gone:
        log.warning("at process=%s, %s stays; to move it, write %s+SECTION", new, section, new)
    return section


def refuse_unused(names: Collection[str], used: Collection[str], title: str) -> None:
    for name in names:
        if name not in used and picks_sections(name):
            raise UserError(f"{title} has no `.lib FILE SECTION` line for {name} to set")
        if name not in used:
            raise UserError(f"the values of {name} are text, but {title} has no {{{name}}} to fill")
