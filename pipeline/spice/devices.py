"""Reading every device's operating point, at the moment that the script has found it."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pipeline.spice.deck import Deck
from pipeline.spice.instances import Instance, instances_of

if TYPE_CHECKING:
    from pipeline.spice.ngspice import Ngspice

MAX_PASSIVES = 300  # every transistor is read, for the checks of saturation
# By an instance's first letter. `n` is a compiled model, with the names that PSP reports.
PARAMETERS = {
    "m": "id gm gds gmbs vgs vds vth vdsat cgs cgd cgg",
    "n": "ids gm gds gmb vgs vds vth vdss cgs cgd cgb cgsol cgdol cjd cjs",
    "q": "ic ib vbe gm gpi go gx cpi cmu csub",
    "d": "id vd gd cd",
    "r": "resistance ac m",
    "c": "capacitance",
    "l": "inductance",
    "g": "gain",
    "e": "gain",
    "v": "dc i p acmag acphase",
    "i": "dc acmag acphase",
}
# A MOS that reports `cgg` is a BSIM, whose capacitances leave out its model's overlaps.
BSIM, MEYER, OVERLAPS = "cdg capbd capbs w m", "von cgb cbd cbs", ("cgso", "cgdo")
_SHOWN = re.compile(r"stdout\s+(cg[sd]o)\s+([-+.\de]+)\s*$")


def key(instance: Instance, parameter: str) -> str:
    """Such as `@m1[gm]`. Overlaps are kept once for each model."""
    return f"@{instance.model if parameter in OVERLAPS else instance.path}[{parameter}]"


@contextlib.contextmanager
def capturing(spice: "Ngspice", deck: Deck) -> Iterator[dict[str, float]]:
    """A dict that is filled at the first `op`, or else once the script has ended."""
    found: dict[str, float] = {}
    instances = [i for i in instances_of(deck.circuit) if i.letter in "mnq"]
    instances += [i for i in instances_of(deck.circuit) if i.letter not in "mnq"][:MAX_PASSIVES]

    def read() -> None:
        found.update(
            spice.scalars(key(i, p) for i in instances for p in PARAMETERS[i.letter].split())
        )
        for mos in (instance for instance in instances if instance.letter == "m"):
            rest = BSIM if key(mos, "cgg") in found else MEYER
            found.update(spice.scalars(key(mos, parameter) for parameter in rest.split()))

    with spice.at_operating_point(read):
        yield found
    is_linear = not any(instance.letter in "mnqd" for instance in instances)
    if not found and (is_linear or spice.plot_names[0].startswith(("ac", "noise", "tf"))):
        read()
    elif not found:
        with spice.at_operating_point(read):
            _own_operating_point(spice)
    found.update(_overlaps(spice, [i for i in instances if key(i, "cgg") in found]))


def _own_operating_point(spice: "Ngspice") -> None:
    """For a script that finds none. It leaves no plot."""
    before = spice.plot_names
    spice.command("op")
    for plot in set(spice.plot_names).difference(before):
        spice.command(f"destroy {plot}")


def _overlaps(spice: "Ngspice", transistors: Sequence[Instance]) -> Iterator[tuple[str, float]]:
    for mos in {mos.model: mos for mos in transistors}.values():
        for match in map(_SHOWN.match, spice.command(f"showmod {mos.path} : {' '.join(OVERLAPS)}")):
            if match and math.isfinite(value := float(match[2])):
                yield key(mos, match[1]), value
