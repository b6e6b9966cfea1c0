"""Numbers as SPICE writes them: `10u`, `2.2k`, `1meg`, `10pF`."""

import math
import re
from decimal import Decimal

from pipeline.errors import UserError

SCALES = {
    "t": "1e12",
    "g": "1e9",
    "meg": "1e6",
    "k": "1e3",
    "mil": "25.4e-6",
    "m": "1e-3",
    "u": "1e-6",
    "µ": "1e-6",
    "μ": "1e-6",
    "n": "1e-9",
    "p": "1e-12",
    "f": "1e-15",
}
# Groups: digits, scale (may be None) and the unit's letters, which SPICE ignores.
NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,4})?)"
    rf"(?P<scale>{'|'.join(SCALES)})?(?P<unit>[a-zΩ]*)",
    re.IGNORECASE,
)
_MILLI_OR_MEGA = re.compile(r"(?<![\w.])([\d.]+)(M(?!(?i:eg))|(?i:m(?=hz)))\w*")


def parse_number(text: str) -> float:
    """Read a number as ngspice does: case is ignored, so `1M` is 0.001 and `1meg` is 1e6."""
    match = NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    if match:
        scale = SCALES.get((match["scale"] or "").lower(), "1")
        value = float(Decimal(match["digits"]) * Decimal(scale))
        if math.isfinite(value):
            return value
    raise UserError(f"{text!r} is not a number; write it as 4700, 4.7e3 or 4.7k")


def refuse_ambiguous(text: str) -> None:
    """For what a user types outside a deck. To SPICE `10MHz` is 0.01, which few people mean."""
    if match := _MILLI_OR_MEGA.search(text):
        raise UserError(
            f"`{text}`: {match[0]} could be milli or mega; write {match[1]}meg or {match[1]}m"
        )


def format_number(value: float) -> str:
    """The shortest text that SPICE and Python both read back as exactly `value`."""
    return repr(float(value)).removesuffix(".0")
