"""A folder of results: one run writes to it at a time, and only over files that a run wrote.

`store/written.json` has a hash of each file as it was written. Any other content is the user's.
"""

import contextlib
import errno
import hashlib
import json
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.errors import UserError
from pipeline.store.files import (
    COMPARISON_FILE,
    MODELS_FILE,
    PREVIOUS_FILE,
    REPORT_FILE,
    WRITTEN_FILE,
    Text,
    drafted,
    reading,
    versioned,
    write_text,
)

FORMAT = 1
LOCK_FILE = ".lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_claimed: set[tuple[int, Path]] = set()


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it, if its file system has locks. May nest."""
    folder.mkdir(parents=True, exist_ok=True)
    holder = threading.get_ident(), folder.resolve()
    with contextlib.ExitStack() as stack:
        if holder not in _claimed:
            stack.enter_context(_lock(folder))
            _claimed.add(holder)
            stack.callback(_claimed.remove, holder)
        yield


def _lock(folder: Path) -> contextlib.AbstractContextManager:
    try:
        return FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"another run is writing to {folder}; wait, or choose another --out"
        ) from None
    except OSError as error:
        if error.errno in _NO_LOCKS:
            return contextlib.nullcontext()
        raise OSError(error.errno, error.strerror, str(folder)) from error


def users_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of these files that the user put in the folder, or has changed."""
    written = _written(folder)
    return [
        name
        for name in names
        if (folder / name).exists() and _hash(folder / name) not in written.get(name, ())
    ]


def refuse_users_files(folder: Path, names: Iterable[str], advice: str = "") -> None:
    """Call this before the work, so that the user hears at once what `write_files` would say."""
    for name in users_files(folder, names):
        raise UserError(
            f"{folder / name} is your own, or was changed since it was written; "
            f"move it, or choose another --out{advice}"
        )


def write_files(
    folder: Path, texts: Mapping[str, Text | None], overwrite: Collection[str] = ()
) -> None:
    """Write these files in order, and remove those of None. If one does not fit, none changes.

    A file of the user's is left in place of being removed, and is refused in place of being
    replaced, unless it is in `overwrite`.
    """
    theirs = users_files(folder, texts.keys() - set(overwrite))
    refuse_users_files(folder, [name for name in theirs if texts[name] is not None])
    with contextlib.ExitStack() as stack:
        drafts = {}
        for name, text in texts.items():
            if text is not None:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                drafts[name] = stack.enter_context(drafted(folder / name, text))
        _note(folder, drafts)
        for name in texts:
            if name in drafts:
                drafts[name].replace((folder / name).resolve())
            elif name not in theirs:
                (folder / name).unlink(missing_ok=True)


def adopt(folder: Path, names: Iterable[str]) -> None:
    """Count these files, as they are now, as written by a run."""
    _note(folder, {name: folder / name for name in names if (folder / name).is_file()})


def set_models_aside(folder: Path) -> None:
    """For when the rows go: the equations become the previous ones, and their report goes."""
    if (folder / MODELS_FILE).is_file():
        write_files(folder, dict.fromkeys([COMPARISON_FILE, REPORT_FILE]))
        (folder / MODELS_FILE).replace(folder / PREVIOUS_FILE)


def _note(folder: Path, contents: Mapping[str, Path]) -> None:
    """A file's present hash stays beside its next, since a crash may come between the two."""
    written = _written(folder)
    for name, path in contents.items():
        present = [_hash(folder / name)] if (folder / name).is_file() else []
        written[name] = sorted({*present, _hash(path)})
    (folder / WRITTEN_FILE).parent.mkdir(exist_ok=True)
    write_text(folder / WRITTEN_FILE, json.dumps({"format": FORMAT, "files": written}, indent=1))


def _written(folder: Path) -> dict[str, list[str]]:
    path = folder / WRITTEN_FILE
    if path.is_file():
        with reading(path, "remove it"):
            return dict(versioned(path.read_bytes(), FORMAT, path)["files"])
    # Format 1 of models.json came with no such list, and always with its own report.
    names = [MODELS_FILE, COMPARISON_FILE, REPORT_FILE] if _has_first_models(folder) else []
    return {name: [_hash(folder / name)] for name in names if (folder / name).is_file()}


def _has_first_models(folder: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        models = json.loads((folder / MODELS_FILE).read_bytes())
        return models["format"] == 1 and "targets" in models
    return False


def _hash(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
