"""Getting every digit of a `meas`, which ngspice 39 rounds to seven.

The signal is measured again with the rounded result taken off it, which leaves what was lost.
"""

import math
import re
from collections.abc import Mapping, Sequence

from pipeline.spice.results import quoted_nets

REST = "rest__"  # starts the names of the vectors and measurements that hold further digits
ROUNDING = 1e-6

_OF_SIGNAL = re.compile(r"(find|min|max|avg)\s+(\S+)(.*)", re.I)
_SWING = re.compile(r"pp(\s.*)", re.I)
_EDGE = r"(\S+)\s+val\s*=\s*(.*)"
_INTERVAL = re.compile(rf"trig\s+{_EDGE}\s+targ\s+{_EDGE}", re.I)
_AXES = {"ac": "real(frequency)", "tran": "time"}


def with_all_digits(measured: Mapping[str, str]) -> list[str]:
    """Cards that repeat each of these `.meas` cards' results, unrounded."""
    return [f".meas {kind} {name}{REST} param='{name}'" for name, kind in measured.items()]


def further_digits(meas: str) -> list[str]:
    """The commands to follow a `meas`; their results are for `with_rests`."""
    _, analysis, name, what = (*meas.split(None, 3), "", "", "")[:4]
    if match := _SWING.fullmatch(what):
        ends = [f"min{match[1]}", f"max{match[1]}"]
    elif (match := _INTERVAL.fullmatch(what)) and analysis.lower() in _AXES:
        ends = [f"when {match[1]}={match[2]}", f"when {match[3]}={match[4]}"]
    else:
        commands = _rest(analysis, name, what)
        return commands and [f"echo {REST}", *commands]
    commands = [f"echo {REST}"]
    for end in ends:
        commands += [f"meas {analysis} {REST}0 {end}", *_rest(analysis, f"{REST}0", end)]
        commands.append(f"unlet {REST}0")
    return commands


def _rest(analysis: str, name: str, what: str) -> list[str]:
    if match := _OF_SIGNAL.fullmatch(what):
        kind, signal, where = match.groups()
    elif what[:4].lower() == "when" and analysis.lower() in _AXES:
        kind, signal, where = "find", _AXES[analysis.lower()], what
    else:
        return []
    return [
        f"let {REST} = {quoted_nets(signal)} - {name}",
        f"meas {analysis} {REST}1 {kind} {REST} {where}",
        f"unlet {REST} {REST}1",
    ]


def with_rests(value: float, found: Sequence[float]) -> float:
    """`found` is the value's rest; or, for a difference, each end followed by its rest."""
    match found:
        case [rest]:
            return refined(value, _rounded(value) + rest)
        case [first, first_rest, last, last_rest]:
            return refined(value, (_rounded(last) - _rounded(first)) + (last_rest - first_rest))
    return value


def refined(value: float, exact: float) -> float:
    """`exact`, if `value` has no more than seven digits and they are its first."""
    is_rounding = value == _rounded(value) and math.isclose(value, exact, rel_tol=ROUNDING)
    return exact if is_rounding else value


def _rounded(value: float) -> float:
    """As a `meas` leaves it in its vector, however many digits were printed."""
    return float(f"{value:e}")
