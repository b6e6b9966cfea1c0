"""Counts, lists and quantities as messages and reports give them."""

import math
import re
from collections.abc import Iterable

_PREFIXES = dict(zip(range(-18, 15, 3), [*"afpnµm", "", *"kMGT"], strict=True))
_PREFIXED_UNITS = {"V", "A", "Hz", "s", "F", "H", "W", "Ω", "Ohm", "ohm", "S", "m", "J", "V/s"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def quantity(value: float, unit: str = "", digits: int = 3) -> str:
    """`4.7 kHz` for units that take a prefix, `4.7e-05` otherwise."""
    value = float(f"{value:.{digits}g}")
    if unit in _PREFIXED_UNITS and value and math.isfinite(value):
        power = 3 * math.floor(math.log10(abs(value)) / 3)
        if power in _PREFIXES:
            return f"{value / 10.0**power:.{max(digits, 3)}g} {_PREFIXES[power]}{unit}"
    text = re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{max(digits, 5)}g}")
    return f"{text} {unit}".strip()


def interval(low: float, high: float, unit: str) -> str:
    """`30 to 600 µA`, `900 mV to 1.4 V`."""
    first, last = quantity(low, unit, 4), quantity(high, unit, 4)
    number, _, first_unit = first.partition(" ")
    return f"{number if first_unit == last.partition(' ')[2] else first} to {last}"


def percent(fraction: float | None) -> str:
    if fraction is None:
        return "–"
    return f"{quantity(100 * fraction, digits=3)} %" if fraction >= 1e-5 else "< 0.001 %"


def tick_labels(values: list[float]) -> list[str]:
    """`0.25, 0.5` or `4.7k` or `200µ, 10m`."""
    plain = all(value == 0 or 0.00999 < abs(value) < 1000 for value in values)
    labels = []
    for value in values:
        power = 0 if plain or not value else 3 * math.floor(math.log10(abs(value)) / 3 + 1e-9)
        power = power if power in _PREFIXES else 0
        labels.append(f"{value / 10.0**power:.10g}{_PREFIXES[power]}".replace("-", "−"))
    return labels
