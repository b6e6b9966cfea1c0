"""A generated folder's failed samples: how many for each cause, and where in the ranges."""

import csv
import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.store.dataset import FAILURES_FILE, MARGIN_FILES, Dataset
from pipeline.store.files import reading
from pipeline.text.cells import unescape_cell
from pipeline.text.wording import quantity
from sampling import Value, Variable

_ADVICE = "the same `generate` command rewrites it"
_NUMBER = r"(?<![\w.(])-?\d[\d.]*(?:e[-+]?\d+)?"
_FOLDERS = re.compile(r"(?<![\w.)])/(?:[^\s/]+/)+")
_SURE = 3.0  # standard deviations by which failures must lean to one side of an input's range
_MOST_PLACES, _MOST_MARKS, _SHARE = 2, 200, 0.8

Sample = tuple[str, int]  # a set, and a row in it from 1


class Place(NamedTuple):
    """An input at one side of whose range the failures gather."""

    input: Variable
    words: str
    marks: list[float]  # failures, as fractions of the range


class Cause(NamedTuple):
    what: str
    outputs: list[str]  # those lost; empty for all
    samples: int
    places: list[Place]


def failure_causes(folder: Path, dataset: Dataset) -> list[Cause]:
    """The commonest first. A sample counts under each check and device that it fails."""
    broken, points = _broken_margins(folder), {}
    samples: dict[str, dict[Sample, None]] = defaultdict(dict)
    outputs: dict[str, dict[str, None]] = defaultdict(dict)
    titles: dict[str, str] = {}
    with reading(folder / FAILURES_FILE, _ADVICE):
        for part, row, output, kind, reason, *values in _rows(folder / FAILURES_FILE)[1:]:
            sample = part, int(row)
            points[sample] = [_value(*pair) for pair in zip(dataset.inputs, values, strict=True)]
            checks = [f"check {key}" for key in broken[sample]] if kind == "check" else []
            for title in checks or [_FOLDERS.sub("", reason)]:
                cause = title if checks else re.sub(_NUMBER, "", title)
                titles.setdefault(cause, title)
                samples[cause][sample] = outputs[cause][output] = None
    causes = []
    for cause, failed in samples.items():
        places = _places(dataset.inputs, [points[sample] for sample in failed])
        lost = [] if "" in outputs[cause] else list(outputs[cause])
        causes.append(Cause(titles[cause], lost, len(failed), places))
    return sorted(causes, key=lambda cause: -cause.samples)


def _rows(path: Path) -> list[list[str]]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [[*map(unescape_cell, row)] for row in csv.reader(file) if row]


def _value(item: Variable, cell: str) -> Value:
    return cell if item.is_text else float(cell)


def _broken_margins(folder: Path) -> dict[Sample, list[str]]:
    broken = defaultdict(list)
    for part, name in MARGIN_FILES.items():
        with reading(folder / name, _ADVICE):
            keys, *rows = _rows(folder / name) or [[]]
            for number, row in enumerate(rows, 1):
                cells = zip(keys, row, strict=True)
                broken[part, number] = [key for key, cell in cells if cell and float(cell) < 0]
    return broken


def _places(inputs: list[Variable], points: list[list[Value]]) -> list[Place]:
    """Samples are drawn evenly along each range, so a lean to one side is the failures' own."""
    found = []
    for item, values in zip(inputs, zip(*points, strict=True), strict=True):
        fractions = item.fraction(np.array(values))
        lean, words = _text_lean(item, values) if item.is_text else _lean(item, fractions)
        if lean > _SURE:
            found.append((lean, Place(item, words, fractions[:_MOST_MARKS].tolist())))
    return [place for _, place in sorted(found, key=lambda pair: -pair[0])][:_MOST_PLACES]


def _lean(item: Variable, fractions: np.ndarray) -> tuple[float, str]:
    is_high = fractions.mean() > 0.5
    edge = np.quantile(fractions, 1 - _SHARE if is_high else _SHARE, method="nearest")
    limit = quantity(float(item.at(edge)), item.unit, 2)
    lean = abs(fractions.mean() - 0.5) * math.sqrt(12 * len(fractions))
    return float(lean), f"4 in 5 at {item.name} {'≥' if is_high else '≤'} {limit}"


def _text_lean(item: Variable, values: tuple[Value, ...]) -> tuple[float, str]:
    [(value, found)], chance = Counter(values).most_common(1), 1 / len(item.values)
    spread = math.sqrt(len(values) * chance * (1 - chance)) or math.inf
    return (found - chance * len(values)) / spread, f"{found} at {item.name} = {value}"
