"""The ngspice library in this process. The only module that imports PySpice.

PySpice loads and starts the library. Its own wrappers of commands and vectors are bypassed: they
take any note on stderr for an error, drop imaginary parts, and copy every vector of a plot.
"""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PySpice.Spice.NgSpice.Shared import NgSpiceShared, ffi

from pipeline.spice.failure import SampleError

MAX_LOG_LINES = 200_000


class Ngspice(NgSpiceShared):
    """One a process. `log` gathers its lines, each starting with "stdout " or "stderr "."""

    # In place of two of PySpice's callbacks, whose arguments are converted at every time step.
    _send_stat_c = property(lambda _: ffi.NULL, lambda *_: None)
    _send_data_c = property(lambda self: ffi.cast("void *", self._callback), lambda *_: None)

    def __init__(self, library: str, is_watched: bool = True) -> None:
        self.is_watched = is_watched  # at each point; if not, only our own `op` command is seen
        self._callback = ffi.callback("int (void)", self._at_point) if is_watched else ffi.NULL
        self.log: list[str] = []
        self.broken = False
        self.action: Callable[[], None] | None = None
        self.is_in_op = False
        self.LIBRARY_PATH = library.replace("{", "{{").replace("}", "}}")
        self._logger.disabled = True
        super().__init__()
        self._library = self._ngspice_shared
        for command in (
            "unset sharedmode",
            "set batchmode",
        ):  # scripts take the way of `ngspice -b`
            self.command(command)

    @property
    def stdout(self) -> str:
        return "\n".join(line.removeprefix("stdout ") for line in self.log)

    @staticmethod
    def _send_char(message: Any, _: int, handle: Any) -> int:
        log = ffi.from_handle(handle).log
        line = ffi.string(message).decode(errors="replace")
        is_table_row = line[7:8].isdigit() and "\t" in line
        if not is_table_row and len(log) < MAX_LOG_LINES:
            log.append(line)
        return 0

    @staticmethod
    def _send_init_data(plot: Any, _: int, handle: Any) -> int:
        ffi.from_handle(handle).is_in_op = ffi.string(plot.type).startswith(b"op")
        return 0

    def _at_point(self) -> int:
        """Not from `_send_char`, which holds a lock that any complaint of ngspice would wait on."""
        if self.is_in_op and self.action:
            action, self.action = self.action, None
            action()
        return 0

    @staticmethod
    def _exit(status: int, _unload: bool, _quit: bool, _: int, handle: Any) -> int:
        ffi.from_handle(handle).broken = True
        return status

    def start_up(self, settings: Sequence[str], scratch: Path, folder: Path) -> None:
        """Take these start-up commands, and from now on find data files in `folder`."""
        os.environ["NGSPICE_INPUT_DIR"] = str(folder)
        if settings:
            path = scratch / ".spiceinit"  # by this name, ngspice reads it as commands
            path.write_text("\n".join(["* settings", *settings, ""]), encoding="utf-8")
            self.command(f"source '{path}'")

    def load(self, lines: Sequence[str]) -> list[str]:
        """Load a deck, which runs its control block, and return what ngspice said."""
        self.log = []
        text = np.frombuffer(bytearray("\0".join(["", *lines, ""]).encode()), np.uint8)
        starts = np.flatnonzero(text == 0) + (text.ctypes.data + 1)  # one buffer is much quicker
        starts[-1] = 0
        self._library.ngSpice_Circ(ffi.cast("char **", starts.ctypes.data))
        if len(self.log) >= MAX_LOG_LINES:
            raise SampleError("deck", f"the deck prints more than {MAX_LOG_LINES:,} lines")
        return self.log

    def command(self, text: str) -> list[str]:
        """Run one command and return what ngspice said."""
        self.log = []
        self._library.ngSpice_Command(text.encode())
        if text == "op" and not self.is_watched and not any("aborted" in line for line in self.log):
            self._at_point()
        return self.log

    def vector(self, name: str) -> np.ndarray | None:
        """A copy of a vector, or None if there is no such vector or it is empty."""
        info = self._library.ngGet_Vec_Info(name.encode())
        if info == ffi.NULL or info.v_length < 1:
            return None
        if info.v_compdata != ffi.NULL:
            return np.frombuffer(ffi.buffer(info.v_compdata, 16 * info.v_length), complex).copy()
        return np.frombuffer(ffi.buffer(info.v_realdata, 8 * info.v_length)).copy()

    def scalars(self, names: Iterable[str]) -> dict[str, float]:
        """Those of these device parameters that have a finite value. The log stays as it is."""
        log, self.log, found = self.log, [], {}
        for name in names:
            # Each reading spoils the index of the current plot, but not that of the constants.
            info = self._library.ngGet_Vec_Info(b"const." + name.encode())
            if info != ffi.NULL and info.v_length == 1 and info.v_realdata != ffi.NULL:
                found[name] = info.v_realdata[0]
        self.log = log
        return {name: value for name, value in found.items() if math.isfinite(value)}

    @contextlib.contextmanager
    def at_operating_point(self, action: Callable[[], None]) -> Iterator[None]:
        """Within the block, act as the first `op` ends, before a later analysis changes it."""
        self.action = action
        try:
            yield
        finally:
            self.action = None

    def vector_names(self, plot: str) -> list[str]:
        found, names = self._library.ngSpice_AllVecs(plot.encode()), list[str]()
        while found != ffi.NULL and found[len(names)] != ffi.NULL:
            names.append(ffi.string(found[len(names)]).decode(errors="replace").lower())
        return names

    def plots(self) -> dict[str, list[str]]:
        """For each kind of analysis, the names of its plots, oldest first."""
        found: dict[str, list[str]] = {}
        for name in reversed(self.plot_names):
            found.setdefault(name.rstrip("0123456789"), []).append(name)
        return found

    def clear(self) -> None:
        """Free the circuit and its results."""
        if not self.broken:
            for command in ("destroy all", "remcirc"):
                self.command(command)
            self._library.ngSpice_Command(ffi.NULL)
