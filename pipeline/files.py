"""Writing results so that a crash or a full disk never leaves half a file."""

import os
from pathlib import Path

DEFAULT_FOLDER = Path("results")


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
