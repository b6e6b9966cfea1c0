"""Rows that wait for the tables to be written, on disk so that memory stays flat."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator

from pipeline.study.measuring import Row

IN_MEMORY_BYTES = 8 * 2**20


class Spool:
    """Rows by index, put in any order."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (see `close`)
        self._starts: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Row]:
        return self.at(sorted(self._starts))

    def put(self, index: int, row: Row) -> None:
        self._starts[index] = self._file.seek(0, 2)
        pickle.dump(row, self._file)

    def at(self, indices: Iterable[int]) -> Iterator[Row]:
        for index in indices:
            self._file.seek(self._starts[index])
            yield pickle.load(self._file)

    def close(self) -> None:
        self._file.close()
