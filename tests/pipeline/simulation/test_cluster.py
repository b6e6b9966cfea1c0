"""A real dask scheduler and worker processes, on loopback."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import pipeline
from pipeline.errors import UserError
from pipeline.simulation import cluster
from pipeline.simulation.generation import generate

distributed = pytest.importorskip("distributed")
OPTIONS = {"vary": ["r=100:10k:log"], "train": 150, "test": 50}


@pytest.fixture
def farm(tmp_path):
    """A scheduler, and two worker processes that nothing restarts."""
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        processes=False,
        protocol="tcp",
    ) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(command, cwd=Path(pipeline.__file__).parents[1]) for _ in "ab"]
        try:
            scheduler.wait_for_workers(2, timeout=60)
            yield scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_killing_a_worker_or_the_scheduler_changes_no_row(
    farm, slow_deck, tmp_path, files, wait_until, stored
):
    scheduler, workers = farm
    generate(slow_deck, tmp_path / "here", **OPTIONS)

    def under_way(name):
        folder, address = tmp_path / name, scheduler.scheduler_address
        run = threads.submit(generate, slow_deck, folder, **OPTIONS, scheduler=address)
        wait_until(lambda: run.done() or stored(folder) > 20)
        assert not run.done()
        return run

    with ThreadPoolExecutor() as threads:
        run = under_way("worker")
        orphans = psutil.Process(workers[0].pid).children(recursive=True)
        workers[0].kill()
        run.result(timeout=60)
        assert files(tmp_path / "worker") == files(tmp_path / "here")
        wait_until(lambda: not {p.pid for p in orphans} & running())

        run = under_way("scheduler")
        scheduler.close()
        with pytest.raises(UserError, match="the same command resumes"):
            run.result(timeout=60)
    generate(slow_deck, tmp_path / "scheduler", **OPTIONS)
    assert files(tmp_path / "scheduler") == files(tmp_path / "here")


def running():
    return {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}


def test_a_scheduler_that_does_not_answer_is_one_message(divider, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(UserError, match="cannot reach"):
            generate(divider(), tmp_path / "out", **OPTIONS, scheduler=address)
