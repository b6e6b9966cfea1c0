"""Text values in a deck: `process` picks library sections, and any other fills its `{name}`."""

import re
from collections.abc import Collection, Mapping

from pipeline.errors import UserError

_PROCESS = re.compile(r"process([1-9]\d?)?")


def picks_sections(name: str) -> bool:
    return bool(_PROCESS.fullmatch(name.lower()))


class Texts:
    """The text values for one reading of one deck, by lower-case name."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.own: list[str] = []  # the section that each `.lib` line names
        self.used: set[str] = set()

    def section(self, own: str, known: Collection[str]) -> str:
        """The section for the deck's next `.lib` line.

        `process2` sets the second line alone. `process` sets the first, and each other that has
        that section, or one named alike: with `typical` to `ss`, `bjt_typical` becomes `bjt_ss`.
        """
        self.own.append(own)
        if (name := f"process{len(self.own)}") in self.values:
            self.used.add(name)
            return self.values[name].lower()
        if "process" not in self.values:
            return own
        self.used.add("process")
        wanted = self.values["process"].lower()
        if len(self.own) == 1:
            return wanted
        alike = own.replace(self.own[0], wanted)
        return alike if alike in known else own

    def filled(self, text: str) -> str:
        for name, value in self.values.items():
            text, count = re.subn(rf"(?i)\{{\s*{re.escape(name)}\s*\}}", value, text)
            self.used.update([name] * count)
        return text


def refuse_unused(names: Collection[str], used: Collection[str], title: str) -> None:
    for name in names:
        if name not in used and picks_sections(name):
            raise UserError(f"{title} has no `.lib FILE SECTION` line for {name} to set")
        if name not in used:
            raise UserError(f"the values of {name} are text, but {title} has no {{{name}}} to fill")
