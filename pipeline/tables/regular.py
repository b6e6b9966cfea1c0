"""The short cut for a long table in which every line is a full row: a parser written in C."""

import io

import numpy as np

from pipeline.tables.sources import Sheet

LONG = 100_000  # cells; for fewer, importing pandas takes longer than it saves
_FAILED = ["failed", "eval err", "error"]


def read_regular(source: Sheet, marks: str) -> list[np.ndarray] | None:
    """Each column as numbers, or else as text; None if the table is short or irregular."""
    lines, width, delimiter = source.lines, len(source.layout.names), source.delimiter
    if len(lines) * width < LONG or len(marks) != 1:
        return None
    if delimiter is None:
        return None if marks == "," else _read_spaced(source)
    lines = lines if lines[-1] else lines[:-1]
    if not all(
        line.count(delimiter) == width - 1 and line.lstrip(" +-.")[:1].isdigit() for line in lines
    ):
        return None
    text = "\n".join(lines).encode()
    if b'"' in text or b"\0" in text:
        return None
    import pandas as pd

    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)  # to the last digit
    frame = pd.read_csv(
        io.BytesIO(text),
        sep=delimiter,
        header=None,
        decimal=marks,
        na_values=_FAILED,
        low_memory=False,
        **({} if is_exact else {"float_precision": "round_trip"}),
    )
    return [frame[column].to_numpy() for column in frame]


def _read_spaced(source: Sheet) -> list[np.ndarray] | None:
    try:
        values = np.loadtxt(source.lines, comments=None, ndmin=2)
    except ValueError:
        return None
    return list(values.T) if values.shape[1] == len(source.layout.names) else None
