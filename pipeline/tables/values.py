"""The number in a cell: `1.5e-3`, `1.234,5`, `2.2k`, `4k7`, `3.3 V`, `10 pF`."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain, zip_longest

from pipeline.text.numbers import SCALES

LONGEST_NUMBER = 100  # characters
_SCALES = {**SCALES, "a": "1e-18"}
_UNITS = {
    unit.lower(): unit
    for unit in "V A Hz s F H W Ω J C K m dB dBm dBc dBV deg ° °C rad % ppm".split()  # noqa: SIM905
} | {"ohm": "Ω", "ohms": "Ω", "sec": "s"}
_DIGITS = r"[+-]?(?:\d+(?:[.,]\d+|[ ']\d{3}(?!\d))*\.?|[.,]\d+)"
_CELL = re.compile(
    rf"(?P<digits>{_DIGITS})(?:[eEdD](?P<power>[+-]?\d{{1,4}}))?(?P<gap> ?)(?P<suffix>\S*)"
)
_SUFFIX = re.compile(
    rf"(?P<scale>{'|'.join(_SCALES)})??(?P<unit>{'|'.join(_UNITS)})(?P<rest>[/^][\w/^()√]+|2)?",
    re.IGNORECASE,
)
_SCALE_AS_POINT = re.compile(r"(\d+)([kKMunpμ])(\d{1,2})")  # 4k7
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 has two readings
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_STARTS_LIKE_A_NUMBER = re.compile(r"[(<>~$+\-=' ]*[.,]?\d")
_GAP = re.compile(r"|nan|n/?a|null|none|fail\w*|.*\berr(or)?\b.*|#.+|-+", re.IGNORECASE)
_MARKS = {"point": ".", "comma": ","}


class UnclearCell(ValueError):
    """A cell that holds a number which cannot be read with certainty."""


class AmbiguousCell(UnclearCell):
    """A number with two readings."""


def read_cell(text: str, marks: str, capital_m: str | None = None) -> tuple[float, str]:
    """A cell's value and unit; NaN for an empty cell or a word such as `failed`.

    `marks` holds the decimal marks that the table is known to use.
    """
    match = _match(text)
    if not match:
        if _STARTS_LIKE_A_NUMBER.match(text):
            raise UnclearCell("is not a number; write it as -4700, -4.7e3 or -4.7k")
        return math.nan, ""
    scale, unit = _read_suffix(match["suffix"], bool(match["gap"]), capital_m)
    digits = f"{_plain_digits(match, marks)}e{match['power'] or 0}"
    return float(digits if scale == "1" else Decimal(digits) * Decimal(scale)), unit


def is_number(text: str) -> bool:
    return _match(text) is not None


def is_unit(text: str) -> bool:
    return _SUFFIX.fullmatch(unicodedata.normalize("NFKC", text)) is not None


def is_gap(text: str) -> bool:
    """Whether a cell says that there is no value."""
    return _GAP.fullmatch(text.strip()[:LONGEST_NUMBER]) is not None


def folded(text: str) -> str:
    """The same for `tt`, `TT ` and `tt.`, which are one word as people type it."""
    return unicodedata.normalize("NFKC", text).strip().rstrip(".").casefold()


def decimal_marks(rows: Sequence[Sequence[str]], stated: str | None, delimiter: str | None) -> str:
    """The decimal marks that the user states, that these rows prove, or that the delimiter implies.

    With none, `1.234` and `1,234` are both ambiguous.
    """
    if stated:
        return _MARKS[stated]
    matches = list(filter(None, map(_match, chain(*rows))))
    # A spreadsheet leaves a pasted `2.2e-09` as text, whatever its own mark is.
    for evidence in ([match for match in matches if not match["power"]], matches):
        if proven := "".join(sorted({_proven_mark(match) or "" for match in evidence})):
            return proven
    mark = "," if delimiter == ";" else "."
    columns = [
        [match["digits"] for match in map(_match, cells) if match]
        for cells in zip_longest(*rows, fillvalue="")
    ]
    if any(_other(mark) in digits for digits in chain(*columns)):
        return ""
    return "" if delimiter != "," and any(map(_looks_grouped, columns)) else mark


def _looks_grouped(column: list[str]) -> bool:
    """`2.200` beside `470`: a program writes a decimal's last zeros in every row, or in none."""
    padded = any(_ONE_GROUP.fullmatch(digits) and digits.endswith("0") for digits in column)
    return padded and any(digits.lstrip("+-").isdigit() for digits in column)


def _match(text: str) -> re.Match[str] | None:
    if len(text) > LONGEST_NUMBER:
        return None
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    if short := _SCALE_AS_POINT.fullmatch(text):
        text = short.expand(r"\1.\3\2")
    match = _CELL.fullmatch(text)
    if not match:
        return None
    suffix = match["suffix"]
    return match if not suffix or suffix.lower() in _SCALES or is_unit(suffix) else None


def _proven_mark(match: re.Match[str]) -> str | None:
    """The decimal mark that a number shows beyond doubt, if it does."""
    digits = match["digits"]
    marks = [character for character in digits if character in ".,"]
    if not marks or (_ONE_GROUP.fullmatch(digits) and not match["power"]):
        return None
    if marks.count(marks[-1]) > 1:
        return _other(marks[-1]) if _GROUPED[marks[-1]].fullmatch(digits) else None
    return marks[-1]


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _plain_digits(match: re.Match[str], marks: str) -> str:
    """The digits with a decimal point and without thousands separators."""
    digits = match["digits"].replace(" ", "").replace("'", "")
    if "." not in digits and "," not in digits:
        return digits
    mark = _proven_mark(match) or marks
    if len(mark) != 1:
        raise AmbiguousCell(
            "is ambiguous: it could hold a decimal mark or a thousands separator; "
            "say which with --decimal point or --decimal comma"
        )
    whole, _, fraction = digits.partition(mark)
    separator = _other(mark)
    if not (fraction or "0").isdigit() or (
        separator in whole and not _GROUPED[separator].fullmatch(whole)
    ):
        raise UnclearCell("is not a number; its points or commas are misplaced")
    return f"{whole.replace(separator, '')}.{fraction}"


def _read_suffix(suffix: str, spaced: bool, capital_m: str | None) -> tuple[str, str]:
    """The scale factor and the unit. A lone letter is a scale, except in `1A`, `1 K` and `1 F`."""
    if not suffix:
        return "1", ""
    if suffix == "A" or (spaced and suffix in ("K", "F")):
        return "1", suffix
    if suffix.lower() in _SCALES:
        return _scale(suffix, "", capital_m), ""
    match = _SUFFIX.fullmatch(suffix)
    assert match
    unit = "S" if match["unit"] == "S" else _UNITS[match["unit"].casefold()]
    scale = _scale(match["scale"], match["unit"], capital_m) if match["scale"] else "1"
    if match["rest"] in ("2", "^2"):
        scale = str(Decimal(scale) ** 2)
    return scale, unit + (match["rest"] or "")


def _scale(letters: str, unit: str, capital_m: str | None) -> str:
    if letters != "M":
        return _SCALES.get(letters.lower(), "1")
    if unit in ("Hz", "Ω", "Ohm", "ohm", "Ohms", "ohms") or capital_m == "mega":
        return _SCALES["meg"]
    if capital_m == "milli":
        return _SCALES["m"]
    raise AmbiguousCell(
        "could mean milli, as in SPICE, or mega; "
        "say which with --capital-m milli or --capital-m mega, or write m or meg"
    )
