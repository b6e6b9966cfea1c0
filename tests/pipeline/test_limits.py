"""Each command refuses a file past its limits in one line, under a cap on memory and time."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODEL = ["model", "--target=y"]


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize(
    ("command", "name", "content", "words"),
    [
        (MODEL, "large.csv", 2**31, "limit of 1 GB"),
        (MODEL, "one_line.csv", "x" * 2**25, "line longer than the limit"),
        (MODEL, "at_the_limit.csv", 2**30, "out of memory"),
        (MODEL, "wide.csv", "x," * 200_000 + "y\n" + "1," * 200_000 + "2\n", "10,000 columns"),
        (["generate"], "large.toml", 2**31, "limit of 1 MB"),
        (["generate"], "deep.toml", "x = " + "[" * 500_000, "nests too deeply"),
        (["export"], "large.json", 2**31, "limit of 200 MB"),
        (["export"], "deep.json", "[" * 10**6, "damaged"),
        (["export"], "newer.json", '{"format": 99}', "upgrade"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_past_a_limit_is_refused(tmp_path, command, name, content, words):
    """A number as `content` is the size of a file of zeros."""
    with (tmp_path / name).open("w") as file:
        file.truncate(content) if isinstance(content, int) else file.write(content)
    done = subprocess.run(
        [sys.executable, "-m", "pipeline", *command, name],
        cwd=tmp_path,
        env={"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert words in done.stderr and done.stderr.count("\n") == 1
