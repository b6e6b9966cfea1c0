"""A generated folder: the names of its files, and the description in `dataset.json`.

`train.csv` and `test.csv` hold the inputs, then the outputs; an output that failed is an empty
cell. `failures.csv` has the columns of `FAILURE_COLUMNS`, then the inputs.
"""

import json
from pathlib import Path

from pydantic import BaseModel

from pipeline.errors import UserError
from pipeline.store.files import check_format
from sampling import Variable

FORMAT = 1
DATASET_FILE = "dataset.json"
TRAIN_FILE = "train.csv"
TEST_FILE = "test.csv"
EDGE_FILE = "edge.csv"
DEVICE_FILES = {part: f"devices_{part}.csv" for part in ("train", "test", "edge")}
FAILURES_FILE = "failures.csv"
# `set` is train or test; `row` counts from 1; `output` is empty if the whole sample failed;
# `kind` is a word or two to group by, and `reason` the full text.
FAILURE_COLUMNS = ("set", "row", "output", "kind", "reason")


class Output(BaseModel):
    name: str
    unit: str = ""


class Source(BaseModel):
    """Where the study is, and what it was when the rows were simulated."""

    study: str  # a bundled name, or the absolute path of a study file or a deck
    vary: list[str] = []  # the --vary arguments
    digest: str  # of the study, its decks and everything that they include


class Count(BaseModel):
    rows: int
    failed: int  # rows with no output at all
    partial: int  # rows that lack some outputs


class Dataset(BaseModel):
    format: int = FORMAT
    name: str
    source: Source
    inputs: list[Variable]
    outputs: list[Output]
    devices: list[Output] = []
    seed: int
    design: str
    batches: dict[str, list[int]]  # for train and test, the size of each design drawn so far
    counts: dict[str, Count]  # for train and test
    simulator_seeds: dict[str, list[int]] = {}  # a seed a row, if the deck draws random numbers
    versions: dict[str, str]


def read_dataset(folder: Path) -> Dataset:
    """The description of a generated folder."""
    path = folder / DATASET_FILE
    if not path.is_file():
        raise UserError(f"{folder} holds no {DATASET_FILE}; `generate --out {folder}` makes one")
    try:
        data = json.loads(path.read_bytes())
        check_format(data["format"], FORMAT, path)
        return Dataset.model_validate(data)
    except UserError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise UserError(f"{path} is damaged; the same `generate` command rewrites it") from error
