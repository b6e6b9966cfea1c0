"""Running each bench in a confined fork of one ngspice that has never run anything.

So no bench can see what another left behind. A fork takes the next sample too only if its deck
plainly leaves nothing behind and nothing went wrong; a new one costs a few milliseconds.
"""

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NoReturn

from pipeline.errors import UserError
from pipeline.spice.confinement import confine
from pipeline.spice.failure import SampleError
from pipeline.spice.guard import refuse_doubtful
from pipeline.spice.ngspice import Ngspice
from pipeline.study.study import Bench, Study, Widths

RUNS_PER_FORK = 500  # ngspice leaks a little with each deck
MAX_FORKS = 24
GRACE = 1.0  # seconds, for a fork that its own alarm has not ended


class Forks:
    """The forks of this process, whose working folder is theirs to fill."""

    def __init__(self, library: str, owner: Connection, study: Study) -> None:
        self.owner, self.allow_shell, self.timeout = owner, study.allow_shell, study.timeout
        decks = [bench.deck for bench in study.benches]
        self._start = partial(Ngspice, library, not any(deck.adds_vectors_midway for deck in decks))
        # ngspice draws its transient noise as it starts, so forks of one start would share it.
        self._clean = None if any(deck.has_transient_noise for deck in decks) else self._start()
        self.deadline = 0.0
        self.version = ""  # of ngspice, once it has run
        self._idle: dict[int, _Fork] = {}

    def start_clock(self) -> None:
        """The runs from now on share one timeout."""
        self.deadline = time.monotonic() + self.timeout

    def run(self, function: Callable[..., Any], job: Bench | Widths, *arguments: Any) -> Any:
        """`function(ngspice, job, *arguments)`. Raises `SampleError` if that fails in any way."""
        bench = job.bench if isinstance(job, Widths) else job
        fork = self._idle.pop(id(job), None) or self._fork(job, bench)
        seconds = max(self.deadline - time.monotonic(), 1e-3)
        try:
            fork.link.send((function, arguments, seconds))
            if self.owner in (ready := wait([self.owner, fork.link], seconds + GRACE)):
                raise SystemExit  # the owner sends nothing while it waits, so it has gone
            if not ready:
                raise EOFError
            answer, is_clean, self.version = fork.link.recv()
        except (EOFError, ConnectionError):
            raise self._cause_of_death(fork.stop()) from None
        fork.runs += 1
        if is_clean and fork.runs < RUNS_PER_FORK and not bench.deck.leaves_state:
            self._idle[id(job)] = fork
        else:
            fork.stop()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _fork(self, job: Bench | Widths, bench: Bench) -> "_Fork":
        if len(self._idle) >= MAX_FORKS:
            self._idle.pop(next(iter(self._idle))).stop()
        bench.deck.netlist({}, seed=1)  # fill the deck's caches, for every fork to inherit
        scratch = tempfile.mkdtemp(dir=Path.cwd())
        ours, theirs = Pipe()
        if (pid := os.fork()) == 0:
            for link in (self.owner, ours, *(fork.link for fork in self._idle.values())):
                link.close()
            self._serve(theirs, job, bench, scratch)
        theirs.close()
        return _Fork(pid, ours, scratch, job)

    def _serve(self, link: Connection, job: Bench | Widths, bench: Bench, scratch: str) -> NoReturn:
        """A fork's life. The alarm's default action ends it even inside ngspice."""
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            spice = None
            while True:
                function, arguments, seconds = link.recv()
                signal.setitimer(signal.ITIMER_REAL, seconds)
                try:
                    spice = spice or self._prepared(bench, scratch)
                    answer = function(spice, job, *arguments), not spice.broken
                except (SampleError, UserError) as error:
                    answer = error, False
                except Exception as error:
                    answer = SampleError("crash", f"{type(error).__name__}: {error}"), False
                signal.setitimer(signal.ITIMER_REAL, 0)
                link.send((*answer, str(spice.ngspice_version) if spice else ""))
        finally:
            os._exit(1)

    def _prepared(self, bench: Bench, scratch: str) -> Ngspice:
        """This fork's ngspice, confined before anything of the deck's reaches it."""
        spice, deck = self._clean or self._start(), bench.deck
        os.chdir(scratch)
        for command in deck.origin.startup.models:
            spice.command(command)
        if not self.allow_shell:
            try:
                confine(scratch)
            except OSError as reason:
                signals = [text for m in bench.measurements for text in m.signals]
                refuse_doubtful(deck, signals, str(reason))
        elif deck.folder.is_dir():
            os.chdir(deck.folder)
        spice.start_up(deck.settings, Path(scratch), deck.folder)
        return spice

    def _cause_of_death(self, status: int) -> SampleError:
        if status == -signal.SIGALRM or time.monotonic() > self.deadline:
            return SampleError(
                "timeout", f"no result within {self.timeout:g} s; --timeout allows more"
            )
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return SampleError("crash", f"ngspice crashed: {how}")


class _Fork:
    def __init__(self, pid: int, link: Connection, scratch: str, job: object) -> None:
        self.pid, self.link, self.scratch = pid, link, scratch
        self.job = job  # held, so that no other object takes its id
        self.runs = 0

    def stop(self) -> int:
        """End it, and return its exit code."""
        self.link.close()
        os.kill(self.pid, signal.SIGKILL)
        status = os.waitpid(self.pid, 0)[1]
        shutil.rmtree(self.scratch, ignore_errors=True)
        return os.waitstatus_to_exitcode(status)
