"""Finding ngspice's shared library. As a command: silent if it is found, else how to get it."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from pipeline.errors import UserError

VARIABLE = "NGSPICE_LIBRARY_PATH"
NAMES = ("libngspice.so.0", "libngspice.so", "libngspice.0.dylib", "libngspice.dylib")
HOW_TO_GET = f"""ngspice's shared library was not found. Install it with one of:
  sudo apt-get install ngspice libngspice0     (Debian, Ubuntu)
  brew install libngspice                      (macOS)
  conda install -c conda-forge ngspice-lib     (no root needed)
or set {VARIABLE} to the library's file."""


def find_library() -> str:
    """A name or path by which the library loads."""
    if chosen := os.environ.get(VARIABLE):
        if not _loads(chosen):
            raise UserError(f"{VARIABLE} is {chosen}, which does not load, so {HOW_TO_GET}")
        return str(Path(chosen).absolute()) if os.sep in chosen else chosen
    for candidate in _candidates():
        if _loads(candidate):
            return candidate
    raise UserError(HOW_TO_GET)


def library_stamp(library: str) -> str:
    """Changes when the library is replaced. The loader says which file a name stands for."""
    found = (ctypes.c_char_p * 4)()  # a Dl_info, whose first field is that file
    ctypes.CDLL(None).dladdr(ctypes.CDLL(library).ngSpice_Init, found)
    status = Path(os.fsdecode(found[0] or b"")).stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _candidates() -> Iterator[str]:
    """The active environment's library, then the system's, then those in the usual prefixes."""
    yield from _under(sys.prefix, os.environ.get("CONDA_PREFIX"))
    yield from NAMES
    program = shutil.which("ngspice")
    yield from _under(
        program and Path(program).resolve().parent.parent,
        sys.base_prefix,
        os.environ.get("HOMEBREW_PREFIX"),
        "/opt/homebrew",
        "/usr/local",
        "/home/linuxbrew/.linuxbrew",
        os.environ.get("MAMBA_ROOT_PREFIX"),
        *(Path.home() / name for name in ("miniforge3", "micromamba", "miniconda3", "anaconda3")),
    )


def _under(*prefixes: str | Path | None) -> Iterator[str]:
    for prefix in filter(None, prefixes):
        yield from (str(Path(prefix, "lib", name).absolute()) for name in NAMES)


def _loads(name: str) -> bool:
    try:
        return hasattr(ctypes.CDLL(name), "ngSpice_Init")
    except OSError:
        return False


if __name__ == "__main__":
    try:
        find_library()
    except UserError as error:
        sys.exit(str(error))
