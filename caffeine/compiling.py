"""Compiling the search ahead of need, in another process. Importing this does not load Numba."""

import atexit
import hashlib
import os
import platform
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("caffeine-spice"))


def compile_in_background() -> subprocess.Popen[bytes] | None:
    """Start compiling, unless that has been done, and return at once.

    A fit that comes too early waits for each kernel, and compiles it itself if the process has
    died. The process is silent, and ends with this one.
    """
    with suppress(OSError):  # The fit will say what is wrong with the cache.
        CACHE.mkdir(parents=True, exist_ok=True)
        if os.access(CACHE, os.W_OK) and not receipt().exists():
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "caffeine.warmup"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            atexit.register(_stop, process)
            return process
    return None


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def receipt() -> Path:
    """The file which says that this version has been compiled on this machine."""
    digest = hashlib.sha256(f"{sys.version} {version('numba')} {platform.node()}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return CACHE / f"{digest.hexdigest()[:16]}.compiled"
