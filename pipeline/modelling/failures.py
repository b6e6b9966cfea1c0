"""A generated folder's failed samples, counted by output and by kind."""

import csv
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UserError


class FailureCount(NamedTuple):
    output: str  # empty if the whole sample failed
    kind: str
    samples: int
    example: str


def read_failures(path: Path) -> list[FailureCount]:
    if not path.is_file():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [(r["output"], r["kind"], r["reason"]) for r in csv.DictReader(file, restval="")]
    except (KeyError, ValueError, csv.Error) as error:
        raise UserError(f"{path} is damaged; the same `generate` command rewrites it") from error
    examples = {(output, kind): reason for output, kind, reason in reversed(rows)}
    counts = Counter((output, kind) for output, kind, _ in rows)
    return [FailureCount(*key, samples, examples[key]) for key, samples in counts.most_common()]
