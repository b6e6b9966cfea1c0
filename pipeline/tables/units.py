"""What a column's unit means: its dimension, and its size in SI."""

import re
import unicodedata
from functools import cache
from typing import Any, Literal, NamedTuple

from pipeline.errors import UserError

Kind = Literal["plain", "dB", "degrees", "radians"]
LONGEST_UNIT = 40  # characters
_BASES = ("[mass]", "[length]", "[time]", "[current]", "[temperature]")
_PLAIN = ("-", "1", "count")
_LEVELS = {"dB": "1", "dBc": "1", "dBV": "V", "dBm": "sqrt(W)", "dBohm": "ohm"}  # 20 log10 of this
_UNIT = re.compile(r"(?:[^\W\d_]+|[%°*/() ]|(?<!\d)1(?=/)|\^-?\d(?:\.\d)?(?![\d^]))+")
_SPELLINGS = {  # as designers write it: as the library reads it
    r"\*\*": "^",
    "[·⋅]": "*",
    "[\N{MINUS SIGN}]": "-",
    r"(?:sqrt|rt|√) ?(?:\((\w+)\)|(\w+))": r"(\1\2)^0.5",
    r"(?<=[^\W\d_])(-?\d)": r"^\1",
    "(?i:ohms?)": "ohm",
    r"\b(?:K|[Mm]eg)(?=ohm|Ω|Hz)": lambda prefix: "k" if prefix[0] == "K" else "M",
    "°C|deg ?C": "degC",
    "°": "deg",
}


class Unit(NamedTuple):
    dimension: tuple[float, ...]  # the exponents of kg, m, s, A and K
    factor: float = 1.0
    offset: float = 0.0
    kind: Kind = "plain"

    def in_si(self, values: Any) -> Any:
        return self.factor * values + self.offset


_NONE = (0.0,) * len(_BASES)
_ANGLES: dict[str, Kind] = {
    "deg": "degrees",
    "degree": "degrees",
    "degrees": "degrees",
    "rad": "radians",
}


def read_unit(text: str) -> Unit:
    """A unit such as `kΩ`, `uA/V^2`, `nV/sqrt(Hz)`, `°C` or `dB`; `1` for a plain number."""
    spelt = unicodedata.normalize("NFKC", text[: LONGEST_UNIT + 1]).strip()
    for pattern, replacement in _SPELLINGS.items():
        spelt = re.sub(pattern, replacement, spelt)  # type: ignore[call-overload]
    if spelt in _PLAIN:
        return Unit(_NONE)
    if spelt in _ANGLES:
        return Unit(_NONE, kind=_ANGLES[spelt])
    if spelt in _LEVELS:
        return Unit(read_unit(_LEVELS[spelt]).dimension, kind="dB")
    advice = "write it as V, kohm, uA/V^2 or nV/sqrt(Hz), or 1 for a plain number"
    unknown = UserError(f"{text[:LONGEST_UNIT]!r} is not a known unit; {advice}")
    if len(text) > LONGEST_UNIT or not _UNIT.fullmatch(spelt):
        raise unknown
    try:
        unit = _registry().parse_units(spelt)
        zero, one = (_registry().Quantity(value, unit).to_base_units().m for value in (0.0, 1.0))
    except Exception as error:  # the library lets through whatever its tokenizer raises
        raise unknown from error
    if not set(unit.dimensionality) <= set(_BASES):
        raise unknown
    dimension = tuple(float(unit.dimensionality[base]) for base in _BASES)
    return Unit(dimension, float(f"{one - zero:.12g}"), zero)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
