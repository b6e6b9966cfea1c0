"""The process behind a `Simulator`.

It starts ngspice once and never simulates: its forks do. When the owner goes, however it goes,
the connection closes and all of this ends.
"""

import os
import shutil
import signal
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from pipeline.errors import UserError
from pipeline.simulation.forks import Forks
from pipeline.spice.failure import SampleError
from pipeline.study.record import Record
from pipeline.study.study import Study

_SETTINGS = "* settings\nset num_threads=1\nset numdgt=16\n"


def serve(owner: Connection, study: Study, library: str) -> None:
    Path(".spiceinit").write_text(_SETTINGS, encoding="utf-8")  # read instead of any other
    np.seterr(all="ignore")
    forks = Forks(library, owner, study)
    while True:
        task = owner.recv()
        forks.start_clock()
        try:
            answer = task(forks, study)
        except SampleError as error:
            answer = Record(failure=error.failure)
        except UserError as error:
            answer = error
        if isinstance(answer, Record):
            answer.ngspice = forks.version
        owner.send(answer)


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
        os.killpg(os.getpid(), signal.SIGKILL)  # this process, its forks, and what a shell started


if __name__ == "__main__":
    main(*sys.argv[1:])
