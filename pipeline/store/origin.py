"""Where an output's rows came from: enough to load them again, and to see if they have changed."""

from pydantic import BaseModel

from pipeline.tables.options import ReadOptions


class Selection(BaseModel):
    """What the user chose to model, as they wrote it."""

    targets: list[str] = []
    inputs: list[str] = []
    ignore: list[str] = []
    define: list[str] = []  # NAME=FORMULA
    where: list[str] = []
    weight: str = ""
    units: list[str] = []  # NAME=UNIT
    test: str = ""  # the absolute path of a table of test rows
    seed: int = 0
    reading: ReadOptions = ReadOptions()


class Origin(BaseModel):
    data: str  # a path from the folder of models.json: "." or absolute; empty if in memory
    selection: Selection
    files: str  # the SHA-256 of the files that were read
    rows: str  # the SHA-256 of this output's inputs, values and weights
