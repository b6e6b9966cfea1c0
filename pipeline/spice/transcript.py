"""Running a script so that its results can be told apart, and reading them from what ngspice said.

Each result is asked for between two `echo` marks, with all its digits.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from pipeline.spice.cards import Card
from pipeline.spice.complaints import complaint, run_failure
from pipeline.spice.deck import Deck
from pipeline.spice.digits import REST, further_digits, refined, with_rests
from pipeline.spice.failure import Failure, SampleError
from pipeline.spice.files import without_redirection, writes_file
from pipeline.spice.results import PROBE, Result, quoted_nets
from pipeline.spice.script import without_empty_blocks

MARK = "__mark_"
START, END = f"stdout {MARK}start", f"stdout {MARK}end"

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|-?nan|-?inf"
_VALUE = re.compile(rf"stdout (\S.*?)\s*=\s*({_NUMBER})(?:,\s*({_NUMBER}))?(?!\S)", re.I)
_OURS = re.compile(rf"{PROBE}\d+|{REST}")
_FOURIER = re.compile(r"stdout Fourier analysis for (.*):")
_HARMONIC = re.compile(rf"stdout \s*(\d+)\s+\S+\s+({_NUMBER})(?:\s+\S+){{3}}\s*$")

Reading = float | Failure


def marked(commands: Sequence[Card], results: Sequence[Result]) -> list[str]:
    """The script to run. A line that only shows results is replaced by our questions."""
    questions: dict[int, list[str]] = {}
    for number, result in enumerate(results):
        asked = _questions(commands[result.command], result)
        questions.setdefault(result.command, []).extend([f"echo {MARK}{number}", *asked])
    loops = {result.loop for result in results}
    lines = [f"echo {MARK}start"]
    for index, card in enumerate(commands):
        if index in questions:
            lines += [*questions[index], f"echo {MARK}done"]
        is_replaced = index in questions or card.keyword in ("print", "echo", "wrdata")
        if not is_replaced or (writes_file(card) and card.keyword != "source"):
            lines.append(card.text)
        if index in loops:
            lines.append(f"echo {MARK}lap{index}")
    return [*without_empty_blocks(lines), f"echo {MARK}end"]


def _questions(card: Card, result: Result) -> list[str]:
    text = without_redirection(card.text)
    if card.keyword == "meas":
        return [text, *further_digits(text)]
    if card.keyword == "source":
        return [card.text, "echo"]
    if card.keyword == "fourier":
        return [text]
    if card.keyword == "echo" and result.source.startswith("$"):
        return [f"echo value = {result.source}"]
    if result.source == "all":  # were there only one vector, ngspice would call it "all"
        return [f"let {REST} = 0", "print all", f"unlet {REST}"]
    if not result.name:
        return [f"print {result.source}"]
    source = quoted_nets(result.source)
    return [f"if length({source}) lt 2", f"print {source}", "end"]


def check_run(log: Sequence[str], deck: Deck, netlist: Sequence[str]) -> None:
    """Raise unless the deck loaded, every analysis finished, and the script ran to its end."""
    cards = () if deck.written else list(compress(deck.circuit, netlist[1:]))
    if failure := run_failure(log, deck.title, cards, START in log, END in log):
        raise SampleError(failure.kind, failure.reason)


def reported(
    log: Sequence[str], commands: Sequence[Card], results: Sequence[Result], measured: Iterable[str]
) -> dict[str, Reading]:
    """The results of the `.meas` cards named in `measured`, then those of the script."""
    parts = list(_parts(log))
    outside = [line for label, lines in parts if not label.isdigit() for line in lines]
    found = [(name, reading) for name in measured for reading in _measured(name, outside)]
    named = {result.name for result in results}
    laps: Counter[str] = Counter()
    for label, lines in parts:
        laps[label] += 1
        if label.isdigit() and int(label) < len(results):
            result = results[int(label)]
            readings = _readings(commands[result.command], result, lines)
            if result.name:
                column = result.column(laps[f"lap{result.loop}"] or 1)
                found += [(form.format(column), value) for _, form, value in readings[:2]]
            else:
                found += [
                    (form.format(key), value)
                    for key, form, value in readings
                    if key not in named and not _OURS.fullmatch(key)
                ]
    columns: dict[str, Reading] = {}
    repeats: Counter[str] = Counter()
    for name, reading in found:
        column = name
        while column in columns:
            repeats[name] += 1
            column = f"{name}_{repeats[name] + 1}"
        columns[column] = reading
    return columns


def _parts(log: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """The log cut at the marks: each mark's label, with the lines that follow it."""
    label, lines = "", list[str]()
    for line in log:
        if MARK in line:
            yield label, lines
            label, lines = line.partition(MARK)[2], []
        else:
            lines.append(line)
    yield label, lines


def _measured(name: str, lines: Sequence[str]) -> list[Reading]:
    """Each result of one `.meas` card; there are several if its analysis ran several times."""
    word = re.escape(name)
    result = re.compile(rf"stdout {word}({REST})?\s*=|stderr\s+\.meas\S* \S+ {word} ")
    readings: list[Reading] = []
    for i, line in enumerate(lines):
        if not (found := result.match(line)):
            continue
        match = _VALUE.match(line)
        if not found[1]:
            words = complaint(lines[max(i - 1, 0) : i + 1]) or f".meas {name} failed"
            readings.append(_finite(match[2]) if match else Failure("measurement", words))
        elif match and readings and isinstance(readings[-1], float):
            readings[-1] = refined(readings[-1], float(match[2]))
    return readings or [
        Failure("measurement", complaint(lines) or f".meas {name} was never evaluated")
    ]


def _readings(card: Card, result: Result, lines: list[str]) -> list[tuple[str, str, Reading]]:
    """What one question gave: ngspice's name, the form of the column's name, and the reading."""
    if card.keyword == "fourier":
        return list(_distortion(lines))
    lines, further = _split(lines, f"stdout {REST}")
    # A failed `meas` is quoted, with its own `val=0.5`.
    matches = [m for m in map(_VALUE.match, lines) if m and not m.string.endswith("failed!")]
    readings: list[tuple[str, str, Reading]] = []
    for name, real, imaginary in (match.groups() for match in matches):
        parts = {"real({})": real, "imag({})": imaginary} if imaginary else {"{}": real}
        readings += [(name.lower(), form, _finite(text)) for form, text in parts.items()]
    if readings and further:
        found = [float(m[2]) for m in map(_VALUE.match, further) if m and m[1].startswith(REST)]
        name, form, value = readings[0]
        return [(name, form, with_rests(value, found) if isinstance(value, float) else value)]
    if readings or not result.name or card.keyword == "wrdata":
        return readings
    words = complaint(lines)
    is_sweep = not words and card.keyword != "meas"
    failure = Failure("measurement", words or f"`{card.text}` gave no number")
    return [] if is_sweep else [(result.name, "{}", failure)]


def _split(lines: list[str], at: str) -> tuple[list[str], list[str]]:
    index = lines.index(at) if at in lines else len(lines)
    return lines[:index], lines[index:]


def _distortion(lines: Iterable[str]) -> Iterator[tuple[str, str, Reading]]:
    """Each signal's harmonic distortion, in per cent, and the amplitude of its fundamental."""
    tables: list[tuple[str, list[float]]] = []
    for line in lines:
        if match := _FOURIER.match(line):
            tables.append((match[1].lower(), []))
        elif tables and (match := _HARMONIC.match(line)) and int(match[1]):
            tables[-1][1].append(float(match[2]))
    for signal, (first, *others) in (table for table in tables if table[1]):
        thd = 100 * math.hypot(*others) / first if first else math.nan
        yield f"thd({signal})", "{}", _finite(thd)
        yield f"fundamental({signal})", "{}", _finite(first)


def _finite(number: str | float) -> Reading:
    value = float(number)
    return value if math.isfinite(value) else Failure("measurement", f"ngspice gave {number}")
