"""A generated folder: the names of its files, and the description in `dataset.json`.

`train.csv` and `test.csv` hold the inputs, then the outputs; an output that failed is an empty
cell. The device and margin files go row for row with them. `failures.csv` has the columns of
`FAILURE_COLUMNS`, then the inputs.
"""

from pathlib import Path

from pydantic import BaseModel

from pipeline.errors import UserError
from pipeline.spice.elements import Element
from pipeline.store.files import reading, versioned
from pipeline.study.quantities import Quantity
from sampling import Variable

FORMAT = 2
DATASET_FILE = "dataset.json"
TRAIN_FILE = "train.csv"
TEST_FILE = "test.csv"
EDGE_FILE = "edge.csv"
FAILURES_FILE = "failures.csv"
EDGE_FAILURES_FILE = "failures_edge.csv"
ROW_FILES = {"train": TRAIN_FILE, "test": TEST_FILE, "edge": EDGE_FILE}
DEVICE_FILES = {part: f"devices_{name}" for part, name in ROW_FILES.items()}
MARGIN_FILES = {part: f"margins_{name}" for part, name in ROW_FILES.items()}
# `set` is train, test or edge; `row` counts from 1; `output` is empty if the whole sample failed;
# `kind` is a word or two to group by, and `reason` the full text.
FAILURE_COLUMNS = ("set", "row", "output", "kind", "reason")


class Output(BaseModel):
    name: str
    unit: str = ""
    formula: str = ""  # if it follows from the inputs alone, with no simulation


class Source(BaseModel):
    """Where the study is, and what it was when the rows were simulated."""

    study: str  # a bundled name, or the absolute path of a study file or a deck
    vary: list[str] = []  # the --vary arguments
    narrowed: list[str] = []  # in the same form, the ranges that --around made
    digest: str  # of all that decides a row's numbers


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
    devices: list[Quantity] = []  # the columns of the device files
    elements: list[Element] = []  # the circuit, with the columns that hold its quantities
    margins: list[str] = []  # the columns of the margin files
    seed: int
    design: str
    batches: dict[str, list[int]]  # for train and test, the size of each design drawn so far
    counts: dict[str, Count]  # for train, test and, if there are any such rows, edge
    added: int = 0  # training rows that were chosen, not drawn
    simulator_seeds: dict[str, list[int]] = {}  # a seed a row, if the deck draws random numbers
    versions: dict[str, str]


def read_dataset(folder: Path) -> Dataset:
    """The description of a generated folder."""
    path = folder / DATASET_FILE
    if not path.is_file():
        raise UserError(f"{folder} holds no {DATASET_FILE}; `generate --out {folder}` makes one")
    with reading(path, "the same `generate` command rewrites it"):
        return Dataset.model_validate(versioned(path.read_bytes(), FORMAT, path))
