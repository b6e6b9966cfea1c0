"""What sign-off found, as data."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from pipeline.variation.intervals import Estimate
from pipeline.verification.summary import as_text, verdict
from sampling import Value

FORMAT = 1


@dataclass(frozen=True)
class Corner:
    conditions: dict[str, Value]
    simulated: dict[str, float]  # each output that has a value, with the draws nominal
    values: list[float | None]  # of the side of each spec that varies
    missed: list[str]
    faults: list[str]  # a failed simulation or check, and outputs with no value

    @property
    def met(self) -> bool:
        return not (self.missed or self.faults)


@dataclass(frozen=True)
class SpecVerdict:
    spec: str
    subject: str  # its side that varies
    unit: str
    limit: float | None  # its other side, if that is a number
    value: float | None  # of the subject, at the worst corner
    margin: float | None  # there; negative if it is missed
    corner: int  # the index of that corner
    met: bool  # at every corner


class Distribution(NamedTuple):
    mean: float
    sigma: float
    looks_normal: bool
    shares: dict[str, float]  # of the variance by device, greatest first
    samples: np.ndarray  # from the plain draws


@dataclass(frozen=True)
class MonteCarlo:
    runs: int  # at each corner: one nominal, then the plain ones, then those aimed at failures
    plain: int
    draws: int  # the deck's explicit random variables
    seed: int
    is_seeded: bool  # some of the deck's randomness could not be made explicit
    yield_: Estimate
    by_spec: dict[str, float]  # rates of failure
    by_corner: list[float]
    outputs: list[dict[str, Distribution]]  # for each corner
    faults: list[str]

    @property
    def widest(self) -> dict[str, tuple[int, Distribution]]:
        """For each output, the corner where its sigma is greatest."""
        found: dict[str, tuple[int, Distribution]] = {}
        for index, outputs in enumerate(self.outputs):
            for name, each in outputs.items():
                if name not in found or each.sigma > found[name][1].sigma:
                    found[name] = index, each
        return found


@dataclass(frozen=True, repr=False)
class Verified:
    study: str
    design: dict[str, Value]
    corners: list[Corner]
    specs: list[SpecVerdict]
    units: dict[str, str]  # of each output
    simulations: int
    monte_carlo: MonteCarlo | None = None
    least_yield: float | None = None
    reused: int = 0  # of the simulations, those that the store had

    @property
    def met(self) -> bool:
        return all(corner.met for corner in self.corners) and self.yields_enough

    @property
    def yields_enough(self) -> bool:
        return not self.least_yield or bool(self.yield_ and self.yield_.low >= self.least_yield)

    @property
    def yield_(self) -> Estimate | None:
        return self.monte_carlo.yield_ if self.monte_carlo else None

    @property
    def mean(self) -> dict[str, float]:
        return {name: each.mean for name, each in self._widest.items()}

    @property
    def sigma(self) -> dict[str, float]:
        return {name: each.sigma for name, each in self._widest.items()}

    @property
    def shares(self) -> dict[str, dict[str, float]]:
        return {name: each.shares for name, each in self._widest.items()}

    @property
    def _widest(self) -> dict[str, Distribution]:
        widest = self.monte_carlo.widest if self.monte_carlo else {}
        return {name: each for name, (_, each) in widest.items()}

    def to_dict(self) -> dict[str, Any]:
        """What the JSON file holds."""
        corners = [asdict(corner) | {"met": corner.met} for corner in self.corners]
        specs = list(map(asdict, self.specs))
        data = {"format": FORMAT, "met": self.met, "study": self.study, "design": self.design}
        data |= {"simulations": self.simulations, "reused": self.reused, "units": self.units}
        if mc := self.monte_carlo:
            data |= {"mean": self.mean, "sigma": self.sigma, "shares": self.shares}
            data["looks_normal"] = {name: each.looks_normal for name, each in self._widest.items()}
            data["yield"] = mc.yield_._asdict() | {"required": self.least_yield}
            keys = "runs", "plain", "draws", "seed", "is_seeded", "faults"
            data["mc"] = {key: getattr(mc, key) for key in keys}
            for spec in specs:
                spec["failure_rate"] = mc.by_spec.get(spec["spec"])
            for corner, rate, outputs in zip(corners, mc.by_corner, mc.outputs, strict=True):
                corner["failure_rate"] = rate
                corner["mean"] = {name: each.mean for name, each in outputs.items()}
                corner["sigma"] = {name: each.sigma for name, each in outputs.items()}
        return data | {"specs": specs, "corners": corners}

    def __repr__(self) -> str:
        return f"{as_text(self)}\n\n{verdict(self)}"
