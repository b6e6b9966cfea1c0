"""A deck ready to simulate: flat, pruned, and with slots for the values that vary."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pipeline.spice import script
from pipeline.spice.cards import Card
from pipeline.spice.draws import Draw, explicit_draws
from pipeline.spice.slots import Slot, open_slots
from pipeline.spice.startup import Startup
from pipeline.text.numbers import format_number

_RANDOM = re.compile(r"\b(?:a?gauss|a?unif|limit|sgauss|sunif|rnd|trnoise|trrandom)\s*\(", re.I)
_KEEPS_RANDOM_STATE = re.compile(r"\b(?:sgauss|trnoise|trrandom)\b", re.I)
_SWEEPS_TEMPERATURE = re.compile(r"\.?dc\s.*\btemp\b", re.I)
_SEED = re.compile(r"\bseed\s*=\s*\S+", re.I)


class Home(NamedTuple):
    """Where and how a deck was read."""

    path: Path
    startup: Startup
    texts: Mapping[str, str]  # the text values that it was read with
    digest: str  # of every card, used or not


class Written(NamedTuple):
    """A deck in the user's own lines, which leave the reading of includes to ngspice."""

    lines: tuple[str, ...]
    slots: tuple[Slot, ...]

    def filled(self, values: Mapping[str, float]) -> list[str]:
        """A slot whose name is not in `values` keeps the deck's own value."""
        lines = list(self.lines)
        for slot in self.slots:
            if slot.name in values:
                lines[slot.line] = slot.filled(lines[slot.line], format_number(values[slot.name]))
        return lines


@dataclass(frozen=True)
class Deck:
    origin: Home
    circuit: tuple[Card, ...]
    commands: tuple[Card, ...]
    slots: tuple[Slot, ...] = ()
    draws: tuple[Draw, ...] = ()
    written: Written | None = None  # to load in place of `circuit`

    @property
    def title(self) -> str:
        return self.origin.path.name

    @property
    def folder(self) -> Path:
        return self.origin.path.parent

    @property
    def settings(self) -> list[str]:
        """The start-up commands."""
        return self.origin.startup.settings(is_flat=not self.written)

    @cached_property
    def is_random(self) -> bool:
        return any(_RANDOM.search(card.text) for card in self.circuit + self.commands)

    @cached_property
    def leaves_state(self) -> bool:
        """Whether the next sample needs a fresh process to be independent of this one."""
        is_drawing = any(_KEEPS_RANDOM_STATE.search(c.text) for c in self.circuit + self.commands)
        return bool(self.written) or is_drawing or script.leaves_state(self.commands)

    @cached_property
    def has_transient_noise(self) -> bool:
        return any("trnoise" in card.text.lower() for card in self.circuit + self.commands)

    @cached_property
    def adds_vectors_midway(self) -> bool:
        """Whether a plot can grow during an analysis, which crashes an ngspice that is watched."""
        cards = self.circuit + self.commands
        sweeps = any(_SWEEPS_TEMPERATURE.match(card.text) for card in cards)
        has_temper = sweeps and any("temper" in card.text.lower() for card in self.circuit)
        return has_temper or any(card.keyword in ("resume", "step") for card in self.commands)

    @cached_property
    def _unfilled(self) -> Written:
        lines, slots = self.written or ([card.text for card in self.circuit], self.slots)
        seedless = (_SEED.sub("", line) if line[:4].lower() == ".opt" else line for line in lines)
        return Written(tuple(line if line.strip() else "*" for line in seedless), slots)

    def netlist(self, values: Mapping[str, float], seed: int) -> list[str]:
        """The title, then a line for each card of `circuit`, then the seed if one is needed."""
        title = re.sub(r"[^\w .-]", "_", self.title)
        seeding = [f".options seed={seed}"] if self.is_random or self.written else []
        drawn = (draw.card(values) for draw in self.draws if values.get(draw.name))
        return [f"* {title}", *self._unfilled.filled(values), *drawn, *seeding]

    def with_cards(self, circuit: Iterable[Card], commands: Iterable[Card]) -> "Deck":
        return replace(self, circuit=tuple(circuit), commands=tuple(commands))

    def with_explicit_draws(self, settable: Collection[str]) -> "Deck":
        """Each draw is nominal, unless `netlist` is given a value for it."""
        circuit, draws = explicit_draws(self.circuit, self.commands, settable)
        nominal = (Card(draw.card({})) for draw in draws)
        return replace(self, circuit=(*circuit, *nominal), draws=draws)

    def with_slots(self, names: Collection[str]) -> "Deck":
        startup = self.origin.startup.commands
        circuit, commands, slots = open_slots(self.circuit, self.commands, names, startup)
        return replace(self, circuit=circuit, commands=commands, slots=slots)


def whole_deck(netlist: Sequence[str], commands: Iterable[str]) -> list[str]:
    return [*netlist, ".control", *commands, ".endc", ".end"]
