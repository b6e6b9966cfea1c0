"""A folder of results: one run writes to it at a time, and no result outlives its source."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.errors import UserError
from pipeline.store.files import (
    COMPARISON_FILE,
    MODELS_FILE,
    PREVIOUS_FILE,
    REPORT_FILE,
    write_text,
)

LOCK_FILE = ".lock"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"another run is writing to {folder}; wait, or choose another --out"
        ) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error
    with lock:
        yield


def replace_models(folder: Path, text: str | None) -> None:
    """Put `text`, or nothing, in place of the equations, and remove the report on them.

    The old equations are set aside, unless they are of a broken run and would displace others.
    """
    path = folder / MODELS_FILE
    if path.is_file():
        earlier = path.read_text(encoding="utf-8", errors="replace")
        if '"complete":false' not in earlier or not (folder / PREVIOUS_FILE).exists():
            write_text(folder / PREVIOUS_FILE, earlier)
    if text is None:
        path.unlink(missing_ok=True)
    else:
        write_text(path, text)
    for name in (COMPARISON_FILE, REPORT_FILE):
        (folder / name).unlink(missing_ok=True)
