"""The process behind a `Simulator`.

It starts ngspice once and never simulates. A forked child does, for as long as all goes well;
after any fault the child is replaced by a new fork, in milliseconds and with no trace of the
fault. When the owner goes, however it goes, the connection closes and all of this ends.
"""

import os
import pickle
import shutil
import signal
import sys
import tempfile
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from pipeline.spice.failure import Failure, SampleError
from pipeline.spice.ngspice import Ngspice
from pipeline.study.record import Record
from pipeline.study.recording import record, write_decks
from pipeline.study.study import Study
from sampling import Point

SAMPLES_PER_CHILD = 500  # ngspice leaks a little with each deck
_GOES_ON, _ENDS = b"+", b"-"


def serve(owner: Connection, study: Study, library: str) -> None:
    startup = ["* settings", *study.startup, "set num_threads=1", "set numdgt=16", ""]
    Path(".spiceinit").write_text("\n".join(startup), encoding="utf-8")  # read instead of any other
    os.environ["NGSPICE_INPUT_DIR"] = study.folder
    # ngspice draws its transient noise as it starts, so forks of one start would all share it.
    is_noisy = any(bench.deck.has_transient_noise for bench in study.benches)
    spice = None if is_noisy else _start(study, library)
    for bench in study.benches:  # fill the deck's caches once, for every child to inherit
        bench.deck.netlist({}, seed=1)
    alone = any(bench.deck.leaves_state for bench in study.benches)
    while True:
        ours, theirs = Pipe()
        if (child := os.fork()) == 0:
            owner.close()
            ours.close()
            _simulate(
                theirs, spice or _start(study, library), study, 1 if alone else SAMPLES_PER_CHILD
            )
        theirs.close()
        with ours:
            _relay(owner, ours, child, study.timeout)


def _start(study: Study, library: str) -> Ngspice:
    spice = Ngspice(library)
    for command in ("unset sharedmode", "set batchmode"):  # a script takes the way of `ngspice -b`
        spice.command(command)
    if study.allow_shell and Path(study.folder).is_dir():
        os.chdir(study.folder)
    return spice


def _relay(owner: Connection, link: Connection, child: int, timeout: float) -> None:
    """Pass requests to the child and answers back, until the child is spent."""
    answer = _GOES_ON
    while answer.startswith(_GOES_ON):
        request = owner.recv_bytes()
        try:
            link.send_bytes(request)
            if owner in wait([owner, link], timeout + 1):
                raise SystemExit  # the owner sends nothing while it waits, so it has gone
            answer = link.recv_bytes() if link.poll() else b""
        except (EOFError, ConnectionError):
            answer = b""
        if answer:
            owner.send_bytes(answer[1:])
    os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if not answer:
        owner.send(Record(failure=_cause_of_death(status, timeout)))


def _cause_of_death(status: int, timeout: float) -> Failure:
    if status == -signal.SIGALRM:
        return Failure("timeout", f"no result within {timeout:g} s; --timeout allows more")
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return Failure("crash", f"ngspice crashed: {how}")


def _simulate(link: Connection, spice: Ngspice, study: Study, samples: int) -> NoReturn:
    """The child's life. The alarm's default action ends it even inside ngspice."""
    try:
        np.seterr(all="ignore")
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for left in reversed(range(samples)):
            request = link.recv()
            signal.setitimer(signal.ITIMER_REAL, study.timeout)
            answer, is_clean = _answer(spice, study, *request)
            signal.setitimer(signal.ITIMER_REAL, 0)
            link.send_bytes((_GOES_ON if is_clean and left else _ENDS) + pickle.dumps(answer))
    finally:
        os._exit(1)


def _answer(
    spice: Ngspice, study: Study, wants_decks: bool, point: Point, seed: int
) -> tuple[Any, bool]:
    """The answer to one request, and whether this ngspice can be trusted with another."""
    try:
        if wants_decks:
            return write_decks(spice, study, point, seed), False
        result = record(spice, study, point, seed)
    except SampleError as error:
        result = Record(failure=error.failure)
    except Exception as error:
        result = Record(failure=Failure("crash", f"{type(error).__name__}: {error}"))
    result.ngspice = str(spice.ngspice_version)
    return result, not result.failure and not spice.broken


def main(descriptor: str, library: str) -> None:
    owner = Connection(int(descriptor))
    study = owner.recv()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    scratch = tempfile.mkdtemp(prefix="caffeine-spice-")  # ngspice writes logs where it runs
    try:
        os.chdir(scratch)
        serve(owner, study, library)
    except (EOFError, ConnectionError, SystemExit):
        pass
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)  # this process, its child, and what a shell started


if __name__ == "__main__":
    main(*sys.argv[1:])
