"""The files that go row for row with a generated table: device quantities and margins."""

import csv
from pathlib import Path

import numpy as np

from pipeline.text.cells import unescape_cell


def read_beside(path: Path, names: list[str], rows: int, notes: list[str]) -> np.ndarray:
    """A column for each name. All NaN if the file is missing, or no longer fits the table."""
    if names and path.is_file():
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                lines = csv.reader(file)
                header = [unescape_cell(name) for name in next(lines, [])]
                values = [np.array([cell or "nan" for cell in line], float) for line in lines]
            return np.reshape(values, (rows, len(header)))[:, list(map(header.index, names))]
        except (ValueError, csv.Error):
            notes.append(f"left out {path.name}: it no longer goes row for row with its table")
    return np.full((rows, len(names)), np.nan)
