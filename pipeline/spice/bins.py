"""Loading only the bins of a binned MOS model that a sample's devices fall in.

A foundry transistor can have 180 bins of 300 parameters, and ngspice copies all of them into
every instance. So each sample first loads the circuit with one empty model in their place, to
learn each device's size from ngspice itself. ngspice still chooses among the bins that are kept.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.errors import UserError
from pipeline.spice.deck import Deck
from pipeline.spice.definitions import BIN_SUFFIX
from pipeline.text.numbers import parse_number

if TYPE_CHECKING:
    from pipeline.spice.ngspice import Ngspice

EDGE = 2e-9  # m; ngspice counts a size within 1 nm of a bin's edge as inside
_LIMITS = ("lmin", "lmax", "wmin", "wmax")
_SETTING = re.compile(r"\b(lmin|lmax|wmin|wmax|level|version)\s*=\s*([^\s)]+)", re.I)
_MOS_MODEL = re.compile(r"\.model\s+(\S+\.\d+)\s+([np]mos)\b", re.I)
_LISTED_MOS = re.compile(r"stdout\s+\d+ : (m\S*)(?: \S+){4} (\S+)")
_RESIZES = ("alter", "altermod", "alterparam", "reset", "mc_source")


class Family(NamedTuple):
    """The bins of one model."""

    model: str
    lines: np.ndarray  # each bin's index in the netlist
    limits: np.ndarray  # for each bin: lmin, lmax, wmin, wmax
    stand_ins: dict[int, str]  # by line, for the first of each row of bins

    def needed(self, sizes: Sequence[tuple[float, float]]) -> np.ndarray:
        """The lines of the bins that hold any of these lengths and widths; all, if none does."""
        at = np.reshape(sizes, (-1, 1, 2))
        is_inside = (self.limits[:, ::2] - EDGE <= at) & (at <= self.limits[:, 1::2] + EDGE)
        holds = is_inside.all(axis=2).any(axis=0)
        return self.lines[holds] if holds.any() else self.lines


def find_bins(deck: Deck) -> tuple[Family, ...]:
    """The bins that may be left out: none, if the script could resize a device."""
    if any(card.keyword in _RESIZES for card in deck.commands):
        return ()
    limits: dict[str, dict[int, list[float]]] = defaultdict(dict)
    stand_ins: dict[str, dict[int, str]] = defaultdict(dict)
    for line, card in enumerate(deck.circuit, 1):
        if match := _MOS_MODEL.match(card.text):
            model = BIN_SUFFIX.sub("", match[1].lower())
            settings = {key.lower(): value for key, value in _SETTING.findall(card.text)}
            try:
                limits[model][line] = [parse_number(settings.pop(key)) for key in _LIMITS]
            except (KeyError, UserError):
                return ()
            if line - 1 not in limits[model]:
                rest = " ".join(f"{key}={value}" for key, value in settings.items())
                stand_ins[model][line] = f"{match[0]} {rest} lmin=0 lmax=1 wmin=0 wmax=1"
    return tuple(
        Family(model, np.array(list(bins)), np.array(list(bins.values())), stand_ins[model])
        for model, bins in limits.items()
    )


def with_needed_bins(spice: "Ngspice", netlist: list[str], bins: Sequence[Family]) -> list[str]:
    """The netlist with "" in place of the other bins, so that lines keep their numbers."""
    if not bins:
        return netlist
    kept = np.array(netlist, object)
    for family in bins:
        kept[family.lines] = ""
    sketch = kept.copy()
    for family in bins:
        sketch[list(family.stand_ins)] = list(family.stand_ins.values())
    spice.load([*filter(None, sketch), ".end"])
    sizes = set() if spice.broken else set(_device_sizes(spice))
    spice.clear()
    for family in bins:
        own = [size[1:] for size in sizes if f":{size[0]}".endswith(f":{family.model}")]
        for line in family.needed(own):
            kept[line] = netlist[line]
    return kept.tolist()


def _device_sizes(spice: "Ngspice") -> Iterator[tuple[str, float, float]]:
    """Model, length and width of each MOS; a finger's width too, since either may pick the bin."""
    for line in spice.command("listing expand").copy():
        if match := _LISTED_MOS.match(line):
            length, width, fingers = (spice.vector(f"@{match[1]}[{p}]") for p in ("l", "w", "nf"))
            if length is not None and width is not None:
                model = BIN_SUFFIX.sub("", match[2])
                yield model, length[0], width[0]
                if fingers is not None and fingers[0] > 1:
                    yield model, length[0], width[0] / fingers[0]
