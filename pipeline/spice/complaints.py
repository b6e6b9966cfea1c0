"""Reading from what ngspice said whether a run failed, and why."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pipeline.spice.cards import Card
from pipeline.spice.failure import Failure

MAX_REASON = 600
_ABORTED = re.compile(
    r"stderr (?:doAnalyses:(?! pause)|\S+ simulation\(s\) aborted|.*no circuit|.*any circ)"
)
_DIVERGED = re.compile(r"timestep too small|singular|iteration limit|stepping failed|conver", re.I)
_NOISE = re.compile(
    r"Note:|Trying gmin|Supplies reduced|Warning: (?:Further gmin|Last gmin)|.*cannot recover"
    r"|.*no DC value|.*has no value, DC 0|Copies=|.*fatal error in ngspice|Simulation interrupted"
    r"|Using \w+ .*Solver"
)
_LINE_NUMBER = re.compile(
    r"(?:Netlist line no\.|(?:netlist )?line(?: no\.)?) (\d+)"
    r"(?: or its substitute|(, new internal line no\. \d+))?"
)


def run_failure(
    log: Sequence[str], title: str, circuit: Sequence[Card], started: bool, ended: bool
) -> Failure | None:
    """None if the deck loaded, every analysis finished, and the script ran to its end."""
    aborted = any(_ABORTED.match(line) for line in log)
    if ended and not aborted:
        return None
    if started and not aborted:
        cause = complaint(log) or "is an `end` missing?"
        return Failure("deck", f"{title}: the .control block did not finish: {cause}")
    words = complaint(log, loading=not started)
    words = _LINE_NUMBER.sub(lambda match: _place(circuit, match), words)
    if started and _DIVERGED.search(words):
        return Failure("convergence", words)
    return Failure("deck", f"ngspice rejects {title}: {words}")


def complaint(log: Iterable[str], loading: bool = False) -> str:
    """ngspice's errors on one line. While a deck loads, it sends some of them to stdout."""
    lines: dict[str, None] = {}
    in_error = False
    for line in log:
        stream, _, text = line.partition(" ")
        in_error = in_error or (loading and text.startswith("Error"))
        if (stream == "stderr" or in_error) and text.strip() and not _NOISE.match(text):
            lines[" ".join(text.split())] = None
    words = " | ".join(lines)
    half = MAX_REASON // 2
    return words if len(words) <= MAX_REASON else f"{words[:half]} ... {words[-half:]}"


def _place(circuit: Sequence[Card], match: re.Match[str]) -> str:
    index = int(match[1]) - (3 if match[2] else 2)  # in that form, ngspice 46 counts one too many
    if not 0 <= index < len(circuit) or not circuit[index].line:
        return match[0]
    return f"line {circuit[index].line} of {Path(circuit[index].file).name}"
