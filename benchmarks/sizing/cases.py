"""The spec sets."""

import math
from pathlib import Path
from typing import NamedTuple

BUNDLED = ("ota", "miller", "sky130_ota")


class Case(NamedTuple):
    circuit: str  # a bundled study, or a folder among the circuits
    require: str
    minimize: str | None = None
    maximize: str | None = None
    held_out: bool = False  # `size` was not run on it until its method was settled

    @property
    def best(self) -> float:
        return _BEST.get(self, math.nan)

    @property
    def budget(self) -> int:
        """For a rival."""
        return {"miller": 300, "nmcf": 400, "opamp": 250, "smc": 250}.get(self.circuit, 150)

    @property
    def bayesian_seeds(self) -> int:
        """It is slow where there are many variables."""
        return 3 if self.circuit.endswith("ota") else 1

    def source(self, circuits: Path) -> str:
        return self.circuit if self.circuit in BUNDLED else str(circuits / self.circuit)

    @property
    def sign(self) -> int:
        return 1 if self.minimize else -1


OPAMP_SPECS = "gain>=70 and gbw>=30meg and pm>=60 and psrr>=45 and abs(vos)<=1m and cl=3p"
_NOMINAL = "vsup=1.8 and temp=27"
CASES = {
    "ota-current": Case(
        "ota", "gain>=55 and fu>=10meg and pm>=85 and abs(voffset)<=5m and srp>=15meg", "id1+id2"
    ),
    "ota-speed": Case("ota", "gain>=50 and pm>=87 and id1+id2<=500u", maximize="fu"),
    "ota-gain": Case(
        "ota",
        "fu>=20meg and pm>=88 and srp>=30meg and srn<=-30meg and id1+id2<=700u",
        maximize="gain",
    ),
    "miller-power": Case(
        "miller",
        "gain>=86 and fu>=15meg and pm>=65 and abs(voffset)<=200u and slew>=12meg",
        "power",
    ),
    "miller-speed": Case(
        "miller", "gain>=84 and pm>=60 and power<=1m and area<=700p", maximize="fu"
    ),
    "miller-area": Case("miller", "gain>=85 and fu>=20meg and pm>=60 and power<=1.2m", "area"),
    "opamp": Case(
        "opamp",
        f"{OPAMP_SPECS} and {_NOMINAL}",
        "power",
    ),
    "nmcf": Case(
        "nmcf", "gain>=130 and fu>=1meg and pm>=60 and gm>=6 and abs(voffset)<=200u", "power"
    ),
    "smc": Case(
        "smc", "gain>=110 and fu>=500k and pm>=60 and gm>=6 and abs(voffset)<=200u", "power"
    ),
    "opamp-speed": Case(
        "opamp",
        f"gain>=75 and pm>=65 and power<=400u and abs(vos)<=500u and cl=8p and {_NOMINAL}",
        maximize="gbw",
        held_out=True,
    ),
    "sky130-ota": Case(
        "sky130_ota",
        "gain>=40 and fu>=25meg and pm>=82 and abs(voffset)<=2m",
        "power",
        held_out=True,
    ),
}
# From longer runs than the benchmark's own, of any method.
_BEST = {
    CASES["ota-current"]: 238.6e-6,
    CASES["ota-speed"]: 35.3e6,
    CASES["ota-gain"]: 55.95,
    CASES["miller-power"]: 358e-6,
    CASES["miller-speed"]: 52.5e6,
    CASES["miller-area"]: 444.7e-12,
}
