"""`samples.jsonl`: the plan of a run on its first line, then a line a sample as each arrives.

The tables are made from it, and an interrupted run resumes from it.
"""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter

from pipeline.errors import UserError
from pipeline.store.dataset import FORMAT
from pipeline.store.files import check_format, write_text
from pipeline.study.study import Result

JOURNAL_FILE = "samples.jsonl"
SETS = ("train", "test")


class Plan(BaseModel):
    """All that decides which samples there are, and what they give."""

    format: int = FORMAT
    digest: str
    seed: int
    design: str
    batches: list[tuple[str, int]]  # each design's set and size, in the order drawn

    def size(self, part: str) -> int:
        return sum(rows for name, rows in self.batches if name == part)


class Sample(NamedTuple):
    part: str
    row: int  # counts from 1
    point: dict[str, float]
    seed: int
    result: Result
    allowed: float | None = None  # the seconds that it had, if it timed out


Samples = dict[tuple[str, int], Sample]
_SAMPLE = TypeAdapter(Sample)


def read_journal(folder: Path) -> tuple[Plan | None, Samples]:
    """A line that a crash or a full disk cut short is left out, and so simulated again."""
    path = folder / JOURNAL_FILE
    if not path.exists():
        return None, {}
    samples = {}
    with path.open("rb") as lines:
        plan = _read_plan(lines.readline(), path)
        for line in lines:
            with contextlib.suppress(ValueError):
                sample = _SAMPLE.validate_json(line)
                samples[sample.part, sample.row] = sample
    return plan, samples


def _read_plan(line: bytes, path: Path) -> Plan:
    try:
        check_format(json.loads(line)["format"], FORMAT, path)
        return Plan.model_validate_json(line)
    except UserError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        raise UserError(f"{path} is damaged; pass --overwrite to start again") from None


def write_journal(folder: Path, plan: Plan, samples: Samples) -> None:
    """Rewrite the whole journal in row order."""
    lines = [plan.model_dump_json() + "\n", *map(_line, in_order(samples.values()))]
    write_text(folder / JOURNAL_FILE, "".join(lines))


@contextlib.contextmanager
def appending(folder: Path) -> Iterator[Callable[[Sample], None]]:
    """A function that adds one sample to the journal at once."""
    path = folder / JOURNAL_FILE

    def append(sample: Sample) -> None:
        try:
            file.write(_line(sample).encode())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error

    with path.open("ab", buffering=0) as file:
        yield append


def in_order(samples: Iterable[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: (sample.part != "train", sample.row))


def _line(sample: Sample) -> str:
    return _SAMPLE.dump_json(sample, exclude_defaults=True).decode() + "\n"
