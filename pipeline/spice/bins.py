"""Loading only the bins of a binned MOS model that a sample's devices fall in.

A foundry transistor can have 180 bins of 300 parameters, and ngspice copies all of them into
every instance. So each sample first loads the circuit with one empty model in their place, to
learn each device's size from ngspice itself. ngspice still chooses among the bins that are kept.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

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


class Bin(NamedTuple):
    line: int  # index in the netlist
    model: str
    limits: tuple[float, ...]
    stand_in: str

    def holds(self, length: float, width: float) -> bool:
        lmin, lmax, wmin, wmax = self.limits
        return lmin - EDGE <= length <= lmax + EDGE and wmin - EDGE <= width <= wmax + EDGE


def find_bins(deck: Deck) -> tuple[Bin, ...]:
    """The bins that may be left out: none, if the script could resize a device."""
    if any(card.keyword in _RESIZES for card in deck.commands):
        return ()
    bins = []
    for line, card in enumerate(deck.circuit, 1):
        if match := _MOS_MODEL.match(card.text):
            settings = {key.lower(): value for key, value in _SETTING.findall(card.text)}
            try:
                limits = tuple(parse_number(settings.pop(key)) for key in _LIMITS)
            except (KeyError, UserError):
                return ()
            rest = " ".join(f"{key}={value}" for key, value in settings.items())
            stand_in = f"{match[0]} {rest} lmin=0 lmax=1 wmin=0 wmax=1"
            bins.append(Bin(line, BIN_SUFFIX.sub("", match[1].lower()), limits, stand_in))
    return tuple(bins)


def with_needed_bins(spice: "Ngspice", netlist: list[str], bins: Sequence[Bin]) -> list[str]:
    """The netlist with the other bins made comments, so that lines keep their numbers."""
    if not bins:
        return netlist
    sketch, kept = netlist.copy(), netlist.copy()
    for previous, this in zip([None, *bins], bins, strict=False):
        follows = previous and (previous.model, previous.line + 1) == (this.model, this.line)
        sketch[this.line] = "*" if follows else this.stand_in
    spice.load([*sketch, ".end"])
    sizes = set() if spice.broken else set(_device_sizes(spice))
    spice.clear()
    for model in {this.model for this in bins}:
        own = [size for name, *size in sizes if name == model or name.endswith(f":{model}")]
        family = [this for this in bins if this.model == model]
        needed = [this for this in family if any(this.holds(*size) for size in own)]
        for this in set(family).difference(needed or family):
            kept[this.line] = "*"
    return kept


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
