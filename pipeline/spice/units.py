"""The units of a deck's results and parameters, where its text shows them; otherwise ""."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck
from pipeline.spice.files import without_redirection
from pipeline.spice.results import Result
from pipeline.text.numbers import parse_number


class _Quantity(NamedTuple):
    """A value in units of volt, ampere, second, radian and decade, times a known number."""

    powers: tuple[float, ...] = (0, 0, 0, 0, 0)
    factor: float = 1.0

    def times(self, other: "_Quantity", power: float = 1) -> "_Quantity":
        powers = tuple(a + power * b for a, b in zip(self.powers, other.powers, strict=True))
        return _Quantity(powers, self.factor * other.factor**power)


_NUMBER = _Quantity()
_UNITS = {
    "V": _Quantity((1, 0, 0, 0, 0)),
    "A": _Quantity((0, 1, 0, 0, 0)),
    "s": _Quantity((0, 0, 1, 0, 0)),
    "Hz": _Quantity((0, 0, -1, 0, 0)),
    "W": _Quantity((1, 1, 0, 0, 0)),
    "J": _Quantity((1, 1, 1, 0, 0)),
    "C": _Quantity((0, 1, 1, 0, 0)),
    "ohm": _Quantity((1, -1, 0, 0, 0)),
    "S": _Quantity((-1, 1, 0, 0, 0)),
    "F": _Quantity((-1, 1, 1, 0, 0)),
    "H": _Quantity((1, -1, 1, 0, 0)),
    "V/s": _Quantity((1, 0, -1, 0, 0)),
    "1/V": _Quantity((-1, 0, 0, 0, 0)),
    "rad": _Quantity((0, 0, 0, 1, 0)),
    "deg": _Quantity((0, 0, 0, 1, 0), 180 / math.pi),
    "dB": _Quantity((0, 0, 0, 0, 1), 20),
}
_OF_DEVICE = {
    "S": "gm|gds|gmbs?|gpi|go|gd",
    "A": "i|i[dsgbce]|ids|current",
    "V": "v(?:gs|ds|bs|th|dsat|on|be|bc|d)",
    "F": "c[gdsb]{2}|cpi|cmu|capacitance",
    "W": "p",
    "ohm": "resistance",
}
_OF_ELEMENT = {"r": "ohm", "c": "F", "l": "H", "v": "V", "i": "A"}
_SAME_UNIT = {"abs", "mag", "real", "imag", "mean", "avg", "stddev", "vecmax", "vecmin"}
_SAME_UNIT |= {"maximum", "minimum", "max", "min", "unwrap"}
_SIGNAL = re.compile(r"\b(?:[vi](?:db|[mpri])?)\([^()]*\)|@[^\s\[]+\[\w+\]|[\w.]+#branch")
_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?[a-z]*")
_WHOLE_VALUE = re.compile(r"([rclvi])\S*\s+\S+\s+\S+\s+(?:dc\s+)?[{']?([a-z_]\w*)[}']?(?!\S)")
_MEASURE = re.compile(r"\.?meas\w*\s+(\w+)\s+(\S+)\s+([a-z_]+)[\s=]*(.*)")
# Any other factor may be a prefix, as in `1e6*i(vdd)`, or have a unit, as in `1.8*i(vdd)`.
_PURE_FACTORS = (1, 2, math.sqrt(2), math.pi, 2 * math.pi)


def slot_units(deck: Deck) -> dict[str, str]:
    """Of each name that sets a component's whole value, itself or as a parameter."""
    units = parameter_units(deck.circuit)
    own = (slot for slot in deck.slots if not slot.key)
    return units | {s.name: _OF_ELEMENT.get(deck.circuit[s.line].keyword[0], "") for s in own}


def parameter_units(circuit: Sequence[Card]) -> dict[str, str]:
    """Of each parameter that is the whole value of components of one kind."""
    found: dict[str, set[str]] = {}
    for card in circuit:
        if card.text[0] != "." and (match := _WHOLE_VALUE.match(card.text.lower())):
            found.setdefault(match[2], set()).add(_OF_ELEMENT[match[1]])
    return {name: min(units) for name, units in found.items() if len(units) == 1}


def result_units(
    circuit: Sequence[Card], commands: Sequence[Card], results: Sequence[Result], startup: str
) -> dict[str, str]:
    """By the name of each `.meas` card, and the first column of each of the script's results."""
    reader = _UnitReader({name: _UNITS[unit] for name, unit in parameter_units(circuit).items()})
    units: dict[str, str] = {}
    for text in (card.text.lower() for card in circuit if card.text[0] == "."):
        reader.follow(text.removeprefix(".") if text.startswith((".dc", ".opt")) else "")
    reader.follow(startup.lower())
    for card in circuit:
        if match := _MEASURE.match(card.text.lower()) if card.text[0] == "." else None:
            reader.follow(match[0])
            units[match[2]] = reader.unit(match[2])
    for index, card in enumerate(commands):
        reader.follow(without_redirection(card.text.lower()))
        for result in results:
            if result.command == index and result.name:
                units.setdefault(result.column(1), reader.unit(result.source.lstrip("$")))
    return units


def unit_of_name(name: str) -> str:
    """Of a result that ngspice names itself."""
    if name.startswith("thd("):
        return "%"
    if name.startswith(("output_impedance", "v")) and "impedance" in name:
        return "ohm"
    return _UnitReader({}).unit(re.sub(r"^fundamental(?=\()", "abs", name))


class _UnitReader:
    """Follows a script line by line, and knows the unit of each vector so far."""

    def __init__(self, known: Mapping[str, _Quantity]) -> None:
        self.known: dict[str, _Quantity | None] = {
            "time": _UNITS["s"],
            "frequency": _UNITS["Hz"],
            "pi": _Quantity(factor=math.pi),
            **known,
        }
        self.analysis = ""
        self.swept: _Quantity | None = None
        self.angle = _UNITS["rad"]

    def follow(self, text: str) -> None:
        if re.search(r"\bunits\s*=\s*\"?d", text):
            self.angle = _UNITS["deg"]
        elif match := re.match(r"(?:let\s+(\w+)\s*=|set\s+(\w+)\s*=\s*\"?\$&)([^\"]*)", text):
            self.known[match[1] or match[2]] = self._quantity(match[3])
        elif match := _MEASURE.match(text):
            self.analysis = match[1]
            self.known[match[2]] = self._measured(match[3], match[4])
        elif match := re.match(r"(op|dc|ac|tran|noise|tf|sp)\b\s*(\w?)", text):
            self.analysis = match[1]
            if match[1] == "dc":
                self.swept = _UNITS.get(_OF_ELEMENT.get(match[2], ""))

    def unit(self, expression: str) -> str:
        quantity = self._quantity(expression)
        return next(_names(quantity), "") if quantity else ""

    def _measured(self, kind: str, rest: str) -> _Quantity | None:
        axis = {"ac": _UNITS["Hz"], "tran": _UNITS["s"], "dc": self.swept}.get(self.analysis)
        if kind in ("when", "trig", "max_at", "min_at"):
            return axis
        if kind == "param":
            return self._quantity(rest.strip("'{} "))
        written = re.match(r"par\('(.*?)'\)|([^\s=]*)", rest)
        signal = self._quantity(written[1] or written[2]) if written else None
        if kind.startswith(("integ", "deriv")):
            return signal and axis and signal.times(axis, 1 if kind[0] == "i" else -1)
        return signal

    def _quantity(self, expression: str) -> _Quantity | None:
        def named(match: re.Match[str]) -> str:
            self.known[name := f"signal_{match.start()}"] = self._signal(match[0])
            return name

        text = _SIGNAL.sub(named, expression.strip())
        text = re.sub(r"\b[a-z]+\d+\.(?=[a-z])", "", text).replace("^", "**")  # `ac1.gain`
        try:
            text = _LITERAL.sub(lambda match: repr(parse_number(match[0])), text)
            return self._evaluate(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError, UserError):
            return None

    def _signal(self, text: str) -> _Quantity | None:
        kind = "i" if text.endswith("#branch") else text.partition("(")[0]
        if text[0] == "@":
            parameter = text[text.index("[") + 1 : -1]
            units = (unit for unit, names in _OF_DEVICE.items() if re.fullmatch(names, parameter))
            return _UNITS.get(next(units, ""))
        if kind[1:] in ("db", "p"):
            return _UNITS["dB"] if kind[1:] == "db" else self.angle
        # An AC magnitude is per unit of the stimulus: a gain as often as a voltage.
        return None if self.analysis == "ac" else _UNITS[_OF_ELEMENT[kind[0]]]

    def _evaluate(self, node: ast.expr) -> _Quantity | None:
        match node:
            case ast.Constant(value=float(value) | int(value)):
                return _Quantity(factor=abs(value))
            case ast.Name(id=name):
                return self.known.get(name)
            case ast.UnaryOp(operand=inner) | ast.Subscript(value=inner):
                return self._evaluate(inner)
            case ast.Call(func=ast.Name(id=name), args=[first, *_]):
                return self._call(name, self._evaluate(first))
            case ast.BinOp(left=left, op=operator, right=right):
                return _combined(operator, self._evaluate(left), self._evaluate(right), right)
        return None

    def _call(self, name: str, argument: _Quantity | None) -> _Quantity | None:
        if name in ("ph", "cph", "phase", "cphase"):
            return self.angle
        if name in ("db", "log10"):
            return _UNITS["dB"]._replace(factor=20 if name == "db" else 1)
        if argument and name == "sqrt":
            return _NUMBER.times(argument, 0.5)
        if argument and name in ("deriv", "integ") and self.analysis == "tran":
            return argument.times(_UNITS["s"], 1 if name == "integ" else -1)
        return argument if name in _SAME_UNIT else None


def _combined(
    operator: ast.operator, left: _Quantity | None, right: _Quantity | None, written: ast.expr
) -> _Quantity | None:
    if not left or not right:
        return None
    match operator, written:
        case ast.Mult() | ast.Div(), _:
            return left.times(right, 1 if isinstance(operator, ast.Mult) else -1)
        case ast.Pow(), ast.Constant(value=float(power)):
            return _NUMBER.times(left, power)
        case ast.Add() | ast.Sub(), _:
            sides = [side for side in (left, right) if any(side.powers)] or [_NUMBER]
            return sides[0] if sides[0].powers == sides[-1].powers else None
    return None


def _names(quantity: _Quantity) -> Iterator[str]:
    for name, unit in _UNITS.items():
        ratio = quantity.factor / unit.factor
        pure = (1,) if name in ("rad", "deg", "dB") else _PURE_FACTORS
        fits = any(math.isclose(ratio, f**power, rel_tol=0.002) for f in pure for power in (1, -1))
        if fits and unit.powers == quantity.powers:
            yield name
