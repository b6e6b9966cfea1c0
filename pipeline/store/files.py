"""The names of results, and writing them so that a crash or a full disk leaves no half file."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pipeline.errors import UserError

DEFAULT_FOLDER = Path("results")
MODELS_FILE = "models.json"
PREVIOUS_FILE = "models.previous.json"
COMPARISON_FILE = "comparison.csv"
REPORT_FILE = "report.html"
RECORDS_FILE = "store/records.sqlite"
WRITTEN_FILE = "store/written.json"

Text = str | Iterable[str]


def write_text(path: Path, text: Text) -> None:
    """Replace `path` with `text` in one step; on failure the old file stays."""
    with drafted(path, text) as draft:
        draft.replace(path.resolve())


@contextlib.contextmanager
def drafted(path: Path, text: Text) -> Iterator[Path]:
    """A whole file beside `path`, with its mode, to rename to `path.resolve()` or be removed."""
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".{target.name}.tmp{os.getpid()}")
    try:
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    shutil.copymode(target, draft)
                file.writelines([text] if isinstance(text, str) else text)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def reading(path: Path, advice: str) -> Iterator[None]:
    """Turn whatever a damaged stored file raises into one message that ends with `advice`."""
    try:
        yield
    except UserError:
        raise
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        faults = error.errors() if hasattr(error, "errors") else []
        place = "".join(
            f" at {'.'.join(map(str, fault['loc'])) or 'top'}: {fault['msg']}"
            for fault in faults[:1]
        )
        raise UserError(f"{path} is damaged{place}; {advice}") from error


def versioned(text: bytes, newest: int, path: Path) -> dict[str, Any]:
    """The JSON object in `text`, unless its format is newer than this version reads."""
    data = json.loads(text)
    check_format(data["format"], newest, path)
    return data


def check_format(found: int, newest: int, path: Path) -> None:
    if found > newest:
        raise UserError(
            f"{path} has format {found}, newer than this version's {newest}; upgrade caffeine-spice"
        )
