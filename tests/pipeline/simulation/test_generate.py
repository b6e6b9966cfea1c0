"""The `generate` command: its files, its messages, and that it loses nothing."""

import csv
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import psutil
import pytest
from pytest import approx

import pipeline
from pipeline.cli.command import run_command
from pipeline.errors import UserError
from pipeline.simulation.generation import generate, write_replay
from pipeline.store.dataset import read_dataset
from pipeline.store.folder import LOCK_FILE, write_files

ROOT = Path(pipeline.__file__).parent.parent
SMALL = {"vary": ["r=100:10k:log"], "train": 6, "test": 3, "jobs": 1}
LONG = ["--vary", "r=100:10k:log", "--train", "150", "--test", "50"]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def start(*words, **options):
    command = [sys.executable, "-m", "pipeline.generate", *map(str, words)]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, **options)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_bare_deck_gives_tables_and_a_description(divider, out):
    deck = divider("dc v1 0 1 0.1\nmeas dc top max v(out)\nmeas dc at when v(out)=0.5")
    dataset = generate(deck, out, **SMALL)
    train, test = rows(out / "train.csv"), rows(out / "test.csv")
    assert (len(train), len(test), list(train[0])) == (6, 3, ["r", "top", "at"])
    assert not {row["r"] for row in train} & {row["r"] for row in test}
    for row in train + test:
        assert float(row["top"]) == approx(1e3 / (1e3 + float(row["r"])))
        assert (row["at"] == "") == (float(row["r"]) > 1e3)
    failures = [row for row in rows(out / "failures.csv") if row["set"] == "train"]
    assert [train[int(row["row"]) - 1]["at"] for row in failures] == [""] * 3
    assert all("out of interval" in row["reason"] for row in failures)
    assert dataset == read_dataset(out)
    assert (dataset.counts["train"].partial, dataset.inputs[0].scale) == (3, "log")
    assert dataset.versions["ngspice"].isdigit()


def test_the_ota_matches_its_reference_point(out):
    from pipeline.simulation.simulations import Simulations
    from pipeline.study.load import load_study

    study = load_study("ota")
    values = [1.1, 1.2, 0.55, 1.15, 1.1, 1.05, 0.65, 0.55, 150e-6, 200e-6, 1e-5, 1e-5, 1e-5]
    with Simulations(study, jobs=1) as simulations:
        found = simulations.attempt(dict(zip(study.variables.names, values, strict=True))).outputs
    assert list(found.values())[:4] == approx([48.26, 9.082e6, 89.70, 3.875e-3], rel=0.01)
    assert [found["srp"], found["srn"]] == approx([1.978e7, -2.735e7], rel=0.03)


def test_the_ota_gives_the_same_files_for_any_number_of_jobs(tmp_path, files):
    for jobs in (1, 3):
        dataset = generate("ota", tmp_path / str(jobs), train=12, test=6, jobs=jobs)
    assert files(tmp_path / "1") == files(tmp_path / "3")
    assert rows(tmp_path / "1/failures.csv") == []
    assert [o.name for o in dataset.outputs] == ["gain", "fu", "pm", "voffset", "srp", "srn"]


def test_integer_designs_share_no_row(divider, out):
    generate(divider(), out, **SMALL | {"vary": ["r=1:12:int"], "test": 6})
    train, test = ({row["r"] for row in rows(out / name)} for name in ("train.csv", "test.csv"))
    assert not train & test


def test_a_random_row_has_a_recorded_seed_and_replays_in_plain_ngspice(divider, out):
    deck = divider("op\nprint v(out) v(n)", "vn n 0 {agauss(0,1,1)}")
    seeds = generate(deck, out, **SMALL).simulator_seeds
    train = rows(out / "train.csv")
    assert len({*seeds["train"], *seeds["test"]}) == 9
    assert len({row["v(n)"] for row in train}) == 6
    (replay,) = write_replay(out, "train", 4)
    done = subprocess.run(["ngspice", "-b", replay], cwd=replay.parent, capture_output=True)
    printed = dict(re.findall(r"(v\(\w+\)) = (\S+)", done.stdout.decode()))
    assert done.returncode == 0
    for name in ("v(out)", "v(n)"):
        assert float(printed[name]) == approx(float(train[3][name]), rel=1e-5)
    with pytest.raises(UserError, match="no row 7"):
        write_replay(out, "train", 7)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_stopped_run_leaves_no_worker_and_resumes_to_the_same_files(
    slow_deck, tmp_path, out, files, wait_until, stored, stop
):
    def heed_ctrl_c():  # a shell's background job ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    run = start(slow_deck, *LONG, "--out", out, "--jobs", 2, preexec_fn=heed_ctrl_c)
    wait_until(lambda: stored(out) >= 20)
    workers = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(stop)
    words = run.communicate()[1]
    assert (run.returncode, "Traceback" in words) == (130 if stop == signal.SIGINT else -9, False)
    assert workers and 20 <= stored(out) < 212
    wait_until(lambda: all(map(has_ended, workers)))
    for folder in (out, tmp_path / "whole"):
        assert run_command("generate", [str(slow_deck), *LONG, "--out", str(folder)]) == 0
    assert files(out) == files(tmp_path / "whole")


def test_kill_9_ends_a_worker_that_hangs_in_ngspice(divider, out, wait_until):
    run = start(divider("op\nprint v(out)\nwhile 1\nlet x=1\nend"), *LONG, "--out", out)
    parent = psutil.Process(run.pid)
    wait_until(lambda: any(worker.children() for worker in parent.children()))
    workers = parent.children(recursive=True)
    wait_until(lambda: any(c.cpu_times().user > 0.1 for w in workers for c in w.children()))
    workers = parent.children(recursive=True)
    run.kill()
    run.communicate()
    wait_until(lambda: all(map(has_ended, workers)))


def test_a_full_disk_is_named_and_loses_nothing(divider, tmp_path, out, files, stored):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    no_cache = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    run = start(divider(), *LONG, "--out", out, preexec_fn=limit, env=no_cache)
    assert re.fullmatch(r"error: \S+records.sqlite: disk I/O error.*\n", run.communicate()[1])
    assert stored(out) > 20
    for folder in (out, tmp_path / "whole"):
        assert run_command("generate", [str(divider()), *LONG, "--out", str(folder)]) == 0
    assert files(out) == files(tmp_path / "whole")


@pytest.mark.parametrize("switch", [0, 1])
def test_rows_are_called_random_only_if_they_are(divider, out, caplog, switch):
    with caplog.at_level("INFO", "pipeline"):
        generate(divider(cards=f"r3 out 0 {{1k + {switch}*agauss(0,1,1)}}"), out, **SMALL)
    assert ("draws random numbers" in caplog.text) == bool(switch)


def test_a_dataset_is_extended_with_its_rows_kept(divider, out, files):
    generate(divider(), out, **SMALL)
    before = files(out)
    dataset = generate(divider(), out, vary=SMALL["vary"], train=10)
    after = files(out)
    assert after["train.csv"].startswith(before["train.csv"])
    assert after["test.csv"] == before["test.csv"]
    assert len({row["r"] for row in rows(out / "train.csv")}) == 10
    assert dataset.batches == {"train": [6, 4], "test": [3]}


def test_old_rows_are_neither_mixed_with_new_nor_overwritten(divider, write, out, files):
    write("r3 out 0 1k\n", "load.inc")
    deck = divider(cards=".include load.inc")
    generate(deck, out, **SMALL)
    before = files(out)
    write("* a remark changes nothing\nr3 out 0 1k\n", "load.inc")
    generate(deck, out, **SMALL)
    for change in ({"vary": ["temp=1:2"]}, {"seed": 1}, {"design": "sobol"}, {"train": 5}):
        with pytest.raises(UserError, match="--overwrite"):
            generate(deck, out, **SMALL | change)
    write("r3 out 0 2k\n", "load.inc")
    with pytest.raises(UserError, match="--overwrite"):
        generate(deck, out, **SMALL)
    with pytest.raises(UserError, match="has changed"):
        write_replay(out, "train", 1)
    write("q3 out 0 0 missing\n", "load.inc")
    with pytest.raises(UserError, match="ngspice rejects"):
        generate(deck, out, **SMALL, overwrite=True)
    assert files(out) == before
    write("r3 out 0 2k\n", "load.inc")
    generate(deck, out, **SMALL, overwrite=True)
    assert files(out)["train.csv"] != before["train.csv"]


def test_a_table_that_is_not_ours_is_not_overwritten(divider, write, out):
    table = write("mine", "out/train.csv")
    with pytest.raises(UserError, match="--overwrite"):
        generate(divider(), out, **SMALL)
    assert table.read_text() == "mine"


def test_equations_do_not_outlive_their_samples(divider, out):
    generate(divider(), out, **SMALL)
    names = "models.json", "report.html", "comparison.csv"
    write_files(out, dict.fromkeys(names, "of the first circuit"))
    generate(divider(), out, **SMALL)
    assert (out / "models.json").exists() and (out / "report.html").exists()
    generate(divider(cards="r3 out 0 1k"), out, **SMALL, overwrite=True)
    kept = [path.name for path in out.glob("*.*") if "first circuit" in path.read_text()]
    assert kept == ["models.previous.json"]


def test_a_second_run_into_one_folder_is_refused(divider, out):
    out.mkdir()
    with filelock.FileLock(out / LOCK_FILE), pytest.raises(UserError, match="another run"):
        generate(divider(), out, **SMALL)


def test_a_longer_timeout_retries_only_the_samples_that_timed_out(divider, out, caplog):
    deck = divider("op\nif v(out) < 0.25\nshell sleep 0.8\nend\nprint v(out)")
    options = SMALL | {"train": 4, "test": 0, "allow_shell": True}
    generate(deck, out, **options, timeout=0.5)
    late = [row["kind"] for row in rows(out / "failures.csv")]
    assert set(late) == {"timeout"}
    with caplog.at_level("INFO", "pipeline"):
        generate(deck, out, **options, timeout=30)
    assert f"{4 - len(late)} reused, {len(late)} simulated" in caplog.text
    assert rows(out / "failures.csv") == []


def test_a_run_in_which_every_sample_fails_stops_early(divider, out):
    with pytest.raises(UserError, match=r"all 24 samples tried failed.*singular"):
        generate(divider(cards="v2 in 0 2"), out, **SMALL | {"train": 1000})
    assert not (out / "train.csv").exists()
    assert generate(divider(), out, **SMALL).counts["train"].failed == 0


@pytest.mark.parametrize(
    ("script", "cards", "cause"),
    [
        ("op\nprint v(out)", "r3 out 0 {nothing}", r"line 6 of my.cir.*nothing"),
        ("op\nprint v(out)", "x1 out 0 amp", "unknown subckt"),
        ("op\nprint v(out)", "d1 out 0 fast", "fast"),
        ("op\nprint v(out)", "r3 out 0 1k\n1.5 tc1=1", "line 7 of my.cir"),
        ("op\nprint v(oot)", "", "oot"),
        ("op\nif 1\nprint v(out)", "", "end"),
        ("tran 1u 9u\nprint v(out)", "", "no single numbers"),
        ("tran 1u 9u\nplot v(out)", "", "reports nothing"),
    ],
)
def test_a_mistake_in_the_deck_is_one_message(divider, out, capsys, script, cards, cause):
    assert run_command("generate", [str(divider(script, cards)), *LONG, "--out", str(out)]) == 1
    assert re.search(f"^error: .*{cause}", capsys.readouterr().err, re.M)
    assert not (out / "train.csv").exists()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--vary=r=1:2", "twice"),
        ("--vary=temp=5", "LOW:HIGH"),
        ("--vary=temp=2:1", "must be below"),
        ("--vary=temp=0:1:log", "zero"),
        ("--vary=temp=a:b", "not a number"),
        ("--train=2meg", "1,000,000"),
        ("--train=0", "from 1"),
        ("--jobs=0", "from 1"),
        ("--timeout=0", "above 0"),
        ("--seed=-1", "negative"),
        ("--design=grid", "sobol"),
        ("--design=orthogonal", "cannot have 150 rows"),
        ("--replay=17", "train:ROW"),
    ],
)
def test_a_mistake_in_an_option_is_one_message(divider, out, capsys, option, cause):
    assert run_command("generate", [str(divider()), *LONG, "--out", str(out), option]) == 1
    assert re.fullmatch(f"error: .*{cause}.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 3}', "newer"), ("[" * 10**5, "damaged")],
    ids=["newer", "damaged"],
)
def test_stored_files_that_cannot_be_read_are_refused(divider, write, out, text, cause):
    write(text, "out/dataset.json")
    write(text, "out/samples.jsonl")
    with pytest.raises(UserError, match=cause):
        read_dataset(out)
    with pytest.raises(UserError, match=cause):
        generate(divider(), out, **SMALL)


def test_it_writes_nothing_where_it_is_installed_and_never_loads_numba(tmp_path, out):
    site = tmp_path / "site"
    for name in ("pipeline", "sampling", "netlists"):
        shutil.copytree(ROOT / name, site / name, ignore=shutil.ignore_patterns("__pycache__"))
    (site / "numba.py").write_text("raise SystemExit('numba was loaded')")
    before = set(site.rglob("*"))
    command = [sys.executable, "-m", "pipeline.generate", "--train=2", "--test=0", "--out", out]
    subprocess.run([*command, "--jobs=1"], cwd=site, check=True)
    assert all("__pycache__" in path.parts for path in set(site.rglob("*")) - before)
    assert json.loads((out / "dataset.json").read_text())["source"]["study"] == "ota"
