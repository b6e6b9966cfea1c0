"""The one decorator that compiles a function, and the cache that keeps it compiled."""

import atexit
import gc
import hashlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock, Timeout
from numba.core import event
from numba.extending import typeof_impl

from caffeine.compiling import CACHE
from caffeine.engine import linking
from caffeine.engine.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Seconds to wait for another process that is compiling the same kernel. It may be suspended.
PATIENCE = 120

_compiled = partial(
    numba.njit,
    error_model="numpy",
    fastmath={"nsz", "arcp", "contract", "reassoc"},
    no_cfunc_wrapper=True,
    _nrt=False,
)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL, and cannot allocate arrays.

    Without allocation there is no reference counting, which halves both compile and call time.
    Each kernel that Python calls costs the compiling of all that it calls, so keep those few.
    """
    return function if numba.config.DISABLE_JIT else cast(Function, _Kernel(function))


def aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    count = int(np.prod(shape))
    buffer = np.zeros(count + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + count].reshape(shape)


class _Kernel:
    """Other kernels call its `part`; Python calls its `entry`, which alone is cached."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.entry(*arguments)

    @cached_property
    def part(self) -> Any:
        part = _compiled(no_cpython_wrapper=True, pipeline_class=linking.AsPart)(self.function)
        # Numba would compile it anew for each literal and each width of integer.
        template = part.get_call_template
        part.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
        return part

    @cached_property
    def entry(self) -> Any:
        # Numba files its cache by a function's source file, so an empty one stands in for that.
        source = _folder() / f"{self.function.__name__}_{fingerprint(self.function)}.py"
        source.touch()
        names = ", ".join(f"a{k}" for k in range(self.function.__code__.co_argcount))
        forward = compile(f"lambda {names}: part({names})", source, "eval")
        enter = eval(forward, {"__name__": __name__, "part": self})
        entry = _compiled(cache=True, nogil=True, pipeline_class=linking.AsEntry)(enter)
        entry.compile = partial(_in_turn, entry.compile, FileLock(source.with_suffix(".lock")))
        return entry


@typeof_impl.register(_Kernel)
def _type_of(called: _Kernel, context: Any) -> Any:
    return numba.typeof(called.part)


def _widened(argument: Any) -> Any:
    if isinstance(argument, numba.types.Integer) and argument != numba.uint64:
        return numba.int64
    return numba.types.unliteral(argument)


def _in_turn(load_or_compile: Callable[[Any], Any], lock: FileLock, signature: Any) -> Any:
    """Wait for a process that is compiling the same kernel, and then load its work."""
    with ExitStack() as stack:
        with suppress(OSError):
            try:
                stack.enter_context(lock.acquire(timeout=1))
            except Timeout:
                _say_why_it_pauses()
                stack.enter_context(lock.acquire(timeout=PATIENCE))
        if gc.isenabled():  # The compiler makes millions of objects, and few of them are garbage.
            gc.disable()
            stack.callback(gc.enable)
        return load_or_compile(signature)


@cache
def _folder() -> Path:
    """Named by the way of compiling, which a kernel's fingerprint leaves out."""
    way = Path(__file__).read_bytes() + Path(linking.__file__).read_bytes()
    folder = CACHE / hashlib.sha256(way).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        print(
            f"{CACHE} is not writable, so each run compiles; set NUMBA_CACHE_DIR", file=sys.stderr
        )
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def _say_why_it_pauses() -> None:
    print("Compiling the search: about 30 s, and only this once.", file=sys.stderr)


class _CompileNotice(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__ == __name__:
            _say_why_it_pauses()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
