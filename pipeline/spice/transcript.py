"""Reading what ngspice said: whether the run failed and why, and the scalars that it reported.

The script is run with `echo` marks around each command that reports, so that a value is known by
the command that gave it, and a command that gave none is known to have failed.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck
from pipeline.spice.failure import Failure, SampleError
from pipeline.spice.script import REPORTS

MARK = "__mark_"
MAX_REASON = 600
_ABORTED = re.compile(r"stderr (?:doAnalyses:|\S+ simulation\(s\) aborted|.*no circuit|.*any circ)")
_DIVERGED = re.compile(r"timestep too small|singular|iteration limit|stepping failed|conver", re.I)
_NOISE = re.compile(
    r"Note:|Trying gmin|Supplies reduced|Warning: (?:Further gmin|Last gmin)|.*cannot recover"
    r"|.*no DC value|.*has no value, DC 0|Copies=|.*fatal error in ngspice|Simulation interrupted"
)
_LINE_NUMBER = re.compile(r"(?:Netlist line no\.|line(?: no\.)?) (\d+)(?: or its substitute)?")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|-?nan|-?inf"
_VALUE = re.compile(rf"stdout (\S[^=]*?)\s*=\s*({_NUMBER})(?:,\s*({_NUMBER}))?(?!\S)", re.I)
_ECHOED = re.compile(rf"([a-z_][\w()]*+)\s*[=:]\s*({_NUMBER})(?![\w.])", re.I)
_ECHOED_NAME = re.compile(r"([a-z_][\w()]*+)\s*[=:][\s\"]*\$", re.I)

_NOT_NAMES = ("+", "-", "*", "/", "col", "line", "all")

Reading = float | Failure


def marked(commands: Iterable[str]) -> Iterator[str]:
    yield f"echo {MARK}start"
    for index, command in enumerate(commands):
        if command.split(None, 1)[0].lower() in REPORTS:
            yield from (f"echo {MARK}{index}", command, "echo", f"echo {MARK}done")
        else:
            yield command
    yield f"echo {MARK}end"


def check_run(log: Sequence[str], deck: Deck) -> None:
    """Raise unless the deck loaded, every analysis finished, and the script ran to its end."""
    aborted = any(_ABORTED.match(line) for line in log)
    if not aborted and f"stdout {MARK}end" in log:
        return
    started = f"stdout {MARK}start" in log
    if started and not aborted:
        cause = complaint(log) or "is an `end` missing?"
        raise SampleError("deck", f"{deck.title}: the .control block did not finish: {cause}")
    words = _LINE_NUMBER.sub(lambda match: _place(deck, match), complaint(log, loading=not started))
    if started and _DIVERGED.search(words):
        raise SampleError("convergence", words)
    raise SampleError("deck", f"ngspice rejects {deck.title}: {words}")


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


def _place(deck: Deck, match: re.Match[str]) -> str:
    index = int(match[1]) - 2
    if not 0 <= index < len(deck.circuit) or not deck.circuit[index].line:
        return match[0]
    card = deck.circuit[index]
    return f"line {card.line} of {Path(card.file).name}"


def measure_cards(circuit: Iterable[Card]) -> dict[str, str]:
    """The name of each `.meas` card, with its analysis."""
    cards = (card.text.lower().split() for card in circuit if card.keyword.startswith(".meas"))
    return {words[2]: words[1] for words in cards if len(words) > 2}


def reported(log: Sequence[str], deck: Deck, measured: Iterable[str]) -> dict[str, Reading]:
    """The results of the `.meas` cards named in `measured`, then those of the script.

    A name that is reported again, as in a loop, becomes name_2, name_3 and so on. Merely showing
    a result again, by a `print` after its `meas` or an `echo` after either, adds nothing.
    """
    parts = list(_parts(log))
    outside = [line for index, lines in parts if index is None for line in lines]
    found = [(".meas", *reading) for name in measured for reading in _measured(name, outside)]
    for index, lines in parts:
        if index is not None:
            command = deck.commands[index]
            found += [(command.keyword, *reading) for reading in _readings(command, lines)]
    assigned = {c.name.partition("=")[0] for c in deck.commands if c.keyword == "let"}
    first_verb: dict[str, str] = {}
    counts: Counter[str] = Counter()
    results = {}
    for verb, name, reading in found:
        is_first_kind = first_verb.setdefault(name, verb) == verb
        if is_first_kind or verb == "meas" or (verb == "print" and name in assigned):
            counts[name] += 1
            results[name if counts[name] == 1 else f"{name}_{counts[name]}"] = reading
    return results


def _parts(log: Iterable[str]) -> Iterator[tuple[int | None, list[str]]]:
    """The log cut at the marks: a reporting command's index, or None, with its lines."""
    index: int | None = None
    lines: list[str] = []
    for line in log:
        if line.startswith(f"stdout {MARK}"):
            yield index, lines
            label = line.removeprefix(f"stdout {MARK}")
            index, lines = int(label) if label.isdigit() else None, []
        else:
            lines.append(line)
    yield index, lines


def _measured(name: str, lines: Sequence[str]) -> list[tuple[str, Reading]]:
    """Each result of one `.meas` card; there are several if its analysis ran several times."""
    result = re.compile(rf"stdout {re.escape(name)}\s*=|stderr\s+\.meas\S* \S+ {re.escape(name)} ")
    readings: list[Reading] = []
    for i, line in enumerate(lines):
        if result.match(line):
            match = _VALUE.match(line)
            words = complaint(lines[max(i - 1, 0) : i + 1]) or f".meas {name} failed"
            readings.append(_finite(match[2]) if match else Failure("measurement", words))
    never = Failure("measurement", complaint(lines) or f".meas {name} was never evaluated")
    return [(name, reading) for reading in readings or [never]]


def _readings(command: Card, lines: Sequence[str]) -> list[tuple[str, Reading]]:
    failure = Failure("measurement", complaint(lines) or f"`{command.text}` gave no number")
    words = command.text.lower().split()
    if command.keyword == "echo":
        text = " ".join(line for line in lines if line.startswith("stdout")).lower()
        echoed = dict(_ECHOED.findall(text))
        names = _ECHOED_NAME.findall(command.text.lower())
        return [(name, _finite(echoed[name]) if name in echoed else failure) for name in names]
    if command.keyword == "meas":  # a failed one is quoted, with its own `val=0.5`
        lines = [line for line in lines if not line.endswith("failed!")]
        values = [(m[1].lower(), _finite(m[2])) for m in map(_VALUE.match, lines) if m]
        return values or [(name, failure) for name in words[2:3] if "$" not in name]
    values = [
        reading
        for match in map(_VALUE.match, lines)
        if match
        for reading in _scalar(match[1].lower(), match[2], match[3])
    ]
    if values or not any(line.startswith("stderr") for line in lines):
        return values
    return [(name, failure) for name in words[1:] if "$" not in name and name not in _NOT_NAMES]


def _scalar(name: str, real: str, imaginary: str | None) -> list[tuple[str, Reading]]:
    if imaginary is None:
        return [(name, _finite(real))]
    return [(f"real({name})", _finite(real)), (f"imag({name})", _finite(imaginary))]


def _finite(text: str) -> Reading:
    value = float(text)
    return value if math.isfinite(value) else Failure("measurement", f"ngspice gave {text}")
