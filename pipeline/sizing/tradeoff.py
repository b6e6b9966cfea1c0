"""The best objective against one spec's bound, and that curve's equation."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.errors import UserError
from pipeline.sizing.curve import curve_equation
from pipeline.text.numbers import format_number, parse_number, refuse_ambiguous

DEFAULT_POINTS, MOST_POINTS = 7, 50
FEWEST_FOR_EQUATION = 4
WIDE = 3  # bounds that span this ratio are spaced by ratios
_SWEEP = re.compile(r"([^<>=:]+)([<>]=?)([^<>=:]+):([^<>=:]+)(?::\s*(\d{1,9})\s*)?")


class Sweep(NamedTuple):
    subject: str
    sign: str
    bounds: list[float]  # the easiest first

    def spec(self, bound: float) -> str:
        return f"{self.subject} {self.sign} {format_number(bound)}"


@dataclass(frozen=True)
class TradeoffPoint:
    bound: float
    met: bool
    objective: float | None
    design: dict[str, float]


@dataclass(frozen=True)
class Tradeoff:
    subject: str
    sign: str
    unit: str
    points: list[TradeoffPoint]
    equation: str | None  # of the objective, in the subject's bound; None from too few points
    miss: float | None  # the equation's worst, as a fraction of the objective


def read_sweep(text: str) -> Sweep:
    if not (match := _SWEEP.fullmatch(text.strip())):
        raise UserError(
            f'`{text}`: write a sweep as SPEC FIRST:LAST[:POINTS], as in "fu>=5meg:50meg:7"'
        )
    refuse_ambiguous(text)
    low, high = sorted(map(parse_number, (match[3], match[4])))
    count = int(match[5] or DEFAULT_POINTS)
    if not 2 <= count <= MOST_POINTS or not 0 < high - low < np.inf:
        raise UserError(
            f"`{text}`: a sweep needs two different ends, and 2 to {MOST_POINTS} points"
        )
    spaced = (np.geomspace if 0 < WIDE * low <= high else np.linspace)(low, high, count)
    digits = 3 + max(0, round(np.log10(max(abs(low), abs(high)) / (high - low))))
    bounds = [low, *(float(f"{bound:.{digits}g}") for bound in spaced[1:-1]), high]
    return Sweep(match[1].strip(), match[2], bounds if ">" in match[2] else bounds[::-1])


def tradeoff_of(sweep: Sweep, unit: str, points: list[TradeoffPoint], sign: int) -> Tradeoff:
    """`sign` is the objective's. A design for a harder bound may serve an easier."""
    for index in reversed(range(len(points) - 1)):
        here, harder = points[index].objective, points[index + 1].objective
        if harder is not None and (here is None or sign * harder < sign * here):
            points[index] = replace(points[index + 1], bound=points[index].bound)
    met = np.array([(point.bound, point.objective) for point in points if point.met], float)
    equation, miss = None, None
    if len(met) >= FEWEST_FOR_EQUATION:
        equation, miss = curve_equation(met[:, 0], met[:, 1], sweep.subject)
    return Tradeoff(sweep.subject, sweep.sign, unit, points, equation, miss)
