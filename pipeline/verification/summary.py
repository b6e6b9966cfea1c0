"""What sign-off found, as tables and sentences: for the terminal, and for the page."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from pipeline.simulation.corners import described, spelled
from pipeline.text.wording import count, listing, quantity

if TYPE_CHECKING:
    from pipeline.variation.intervals import Estimate
    from pipeline.verification.result import Distribution, MonteCarlo, Verified

LEAST_SHARE = 0.005
_DEVICES_SHOWN = 4
_LEGEND = "* the worst corner; ! missed"


class Cell(NamedTuple):
    text: str
    is_missed: bool = False
    is_worst: bool = False


Table = list[list[Cell]]  # the first row is the header


def verdict(result: "Verified") -> str:
    passed, corners = sum(corner.met for corner in result.corners), len(result.corners)
    text = f"{passed:,} of {corners:,} corners pass"
    if corners == 1:
        text = f"the nominal design {'passes' if passed else 'fails'}"
    if missed := [spec.spec for spec in result.specs if not spec.met]:
        text += f" (missed: {listing(missed, 4)})"
    if not result.specs and passed == corners:
        text += ", with no specs given"
    if result.yield_:
        text += f"; yield {yield_text(result.yield_)}"
    if result.yield_ and result.least_yield:
        is_short = result.yield_.high < result.least_yield
        word = "at least" if result.yields_enough else "below" if is_short else "not shown to be"
        text += f", {word} {100 * result.least_yield:.10g} %"
        text += "; a larger --mc narrows the interval" * (not result.yields_enough and not is_short)
    return text


def yield_text(estimate: "Estimate") -> str:
    """With digits enough to tell the ends apart, and neither end rounded inwards."""
    digits = min(max(math.ceil(-math.log10(estimate.high - estimate.low + 1e-12)) - 1, 1), 8)
    scale = 10**digits
    low = math.floor(100 * scale * estimate.low) / scale
    high = math.ceil(100 * scale * estimate.high) / scale
    value = f"{100 * estimate.value:.{digits}f}"
    return f"{value} % ({low:.{digits}f} to {high:.{digits}f} at 95 % confidence)"


def corner_table(result: "Verified") -> Table:
    """Each spec at each corner."""
    specs, mc = result.specs, result.monte_carlo
    header = [*result.corners[0].conditions, *(spec.spec for spec in specs), "met"]
    rows = [_cells(*header, *["draws failing"] * bool(mc))]
    for index, corner in enumerate(result.corners):
        row = _cells(*map(spelled, corner.conditions.values()))
        for spec, value in zip(specs, corner.values, strict=True):
            is_worst = spec.corner == index and len(result.corners) > 1 and value is not None
            row.append(Cell(shown(value, spec.unit), spec.spec in corner.missed, is_worst))
        row.append(Cell("yes" if corner.met else "NO", not corner.met))
        rows.append(row + _cells(*[_rate(mc.by_corner[index])] if mc else []))
    return rows


def output_table(result: "Verified") -> Table:
    """Each output at each corner."""
    units = {n: u for n, u in result.units.items() if any(n in c.simulated for c in result.corners)}
    return [_cells(*result.corners[0].conditions, *units)] + [
        _cells(
            *map(spelled, corner.conditions.values()),
            *(shown(corner.simulated.get(name), unit) for name, unit in units.items()),
        )
        for corner in result.corners
    ]


def spec_table(result: "Verified") -> Table:
    mc = result.monte_carlo
    rows = [_cells("spec", "worst", "margin", "at", *["draws failing"] * bool(mc))]
    for spec in result.specs:
        place = described(result.corners[spec.corner].conditions)
        row = [Cell(spec.spec), Cell(shown(spec.value, spec.unit), not spec.met)]
        row += _cells(shown(spec.margin, spec.unit, 3), place)
        rows.append(row + _cells(*[_rate(mc.by_spec.get(spec.spec))] if mc else []))
    return rows


def spread_table(result: "Verified", mc: "MonteCarlo") -> Table:
    many = len(result.corners) > 1
    rows = [_cells("output", "mean", "sigma", *["greatest at"] * many, "shares of the variance")]
    for name, (corner, each) in mc.widest.items():
        place, unit = described(result.corners[corner].conditions), result.units[name]
        numbers = shown(each.mean, unit), shown(each.sigma, unit, 3)
        shares = (f"{device} {share:.0%}" for device, share in main_shares(each, _DEVICES_SHOWN))
        rows.append(_cells(name, *numbers, *[place] * many, ", ".join(shares).replace("%", " %")))
    return rows


def main_shares(each: "Distribution", most: int) -> list[tuple[str, float]]:
    """The greatest, then the other devices together, then what no device explains."""
    found = [item for item in each.shares.items() if item[1] >= LEAST_SHARE][:most]
    explained = sum(each.shares.values())
    rest = [("others", explained - sum(share for _, share in found))]
    rest += [("unexplained", 1 - explained)] * bool(each.shares)
    return found + [(name, share) for name, share in rest if share >= LEAST_SHARE]


def notes(result: "Verified") -> list[str]:
    """Why corners or draws have no value, and what else a reader should know."""
    places = defaultdict(list)
    for corner in result.corners:
        for fault in corner.faults:
            places[fault].append(described(corner.conditions))
    found = [f"at {listing(names, 3)}: {fault}" for fault, names in places.items()]
    if not (mc := result.monte_carlo):
        return found
    found += (f"{fault}; such draws count as failures" for fault in mc.faults)
    if odd := [name for name, (_, each) in mc.widest.items() if not each.looks_normal]:
        found.append(f"not normal, so a number of sigmas says little of the tails: {listing(odd)}")
    if mc.is_seeded:
        found.append("randomness that could not be named was drawn by seed, and has no shares")
    return found


def effort(result: "Verified") -> str:
    text = count(result.simulations, "simulation")
    text += f", {result.reused:,} of them from the store" * bool(result.reused)
    if mc := result.monte_carlo:
        aimed = mc.runs - mc.plain - 1
        text += f"; at each corner, {count(mc.plain, 'plain draw')}"
        text += f" of {count(mc.draws, 'random variable')}" * bool(mc.draws)
        text += f" and {aimed:,} aimed at failures" * bool(aimed)
    return text


def as_text(result: "Verified") -> str:
    parts = [_text(corner_table(result) if result.specs else output_table(result))]
    if result.specs and len(result.corners) > 1:
        parts = [f"{parts[0]}\n{_LEGEND}", _text(spec_table(result))]
    elif result.specs:
        parts = [_text(output_table(result)), _text(spec_table(result))]
    if result.monte_carlo:
        parts.append(_text(spread_table(result, result.monte_carlo)))
    return "\n\n".join(filter(None, [*parts, "\n".join(notes(result))]))


def shown(value: float | None, unit: str, digits: int = 4) -> str:
    return "–" if value is None else quantity(value, unit, digits)


def _rate(rate: float | None) -> str:
    if not rate:
        return "" if rate is None else "none seen"
    return f"{quantity(100 * rate, digits=2)} %" if rate >= 1e-3 else f"{rate:.1e}"


def _cells(*texts: str) -> list[Cell]:
    return list(map(Cell, texts))


def _text(table: Table) -> str:
    rows = [
        [f"{cell.text} {'*' * cell.is_worst}{'!' * cell.is_missed}".rstrip() for cell in row]
        for row in table
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows).strip("\n")
