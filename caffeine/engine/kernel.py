"""The one decorator that compiles a function, and the cache that keeps it compiled."""

import atexit
import hashlib
import inspect
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from platformdirs import user_cache_path

from caffeine.engine.linking import SelfContained

Function = TypeVar("Function", bound=Callable[..., Any])

ENGINE = Path(__file__).parent
CACHE = Path(numba.config.CACHE_DIR or user_cache_path("caffeine-spice"))


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL, and cannot allocate arrays.

    Without allocation there is no reference counting, which halves both compile and call time.
    """
    if numba.config.DISABLE_JIT:
        return function
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(function)
    try:
        compiled: Any = numba.njit(
            cache=True,
            nogil=True,
            error_model="numpy",
            fastmath={"nsz", "arcp", "contract", "reassoc"},
            no_cfunc_wrapper=True,
            _nrt=False,
            pipeline_class=SelfContained,
        )(function)
    finally:
        numba.config.CACHE_DIR = usual
    # Numba would compile a callee anew for each literal and each width of integer.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return cast(Function, compiled)


def aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    count = int(np.prod(shape))
    buffer = np.zeros(count + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + count].reshape(shape)


def _widened(argument: Any) -> Any:
    if isinstance(argument, numba.types.Integer) and argument != numba.uint64:
        return numba.int64
    return numba.types.unliteral(argument)


def _cache_folder(function: Callable[..., Any]) -> str:
    """Numba misses edits to a callee in another file, so the folder is named by all of them."""
    return str(_writable_cache() / _digest(Path(inspect.getfile(function)).parent))


@cache
def _writable_cache() -> Path:
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=CACHE).close()
    except OSError:
        print(
            f"{CACHE} is not writable, so each run compiles; set NUMBA_CACHE_DIR", file=sys.stderr
        )
        folder = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)
    return CACHE


@cache
def _digest(package: Path) -> str:
    sources = sorted({ENGINE.parent / "operators.py", *ENGINE.glob("*.py"), *package.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


class _CompileNotice(event.Listener):
    """Says once why the first run pauses."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("caffeine."):
            self.told = True
            print("Compiling the search: under a minute, and only this once.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
