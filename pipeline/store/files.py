"""The names of results, and writing them so that a crash or a full disk leaves no half file."""

import os
from pathlib import Path

from pipeline.errors import UserError

DEFAULT_FOLDER = Path("results")
MODELS_FILE = "models.json"
PREVIOUS_FILE = "models.previous.json"
COMPARISON_FILE = "comparison.csv"
REPORT_FILE = "report.html"


def write_text(path: Path, text: str) -> None:
    """Replace `path` with `text` in one step; on failure the old file stays."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def check_format(found: int, newest: int, path: Path) -> None:
    if found > newest:
        raise UserError(
            f"{path} has format {found}, newer than this version's {newest}; upgrade caffeine-spice"
        )
