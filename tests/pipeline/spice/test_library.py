import os
import subprocess
import sys
from pathlib import Path

from pipeline.spice import library


def check(**variables):
    command = [sys.executable, "-m", "pipeline.spice.library"]
    root, environment = Path(library.__file__).parents[2], os.environ | variables
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_check_is_silent_when_the_library_is_found():
    assert check() == (0, "")


def test_a_missing_library_comes_with_the_ways_to_get_it(tmp_path):
    status, words = check(NGSPICE_LIBRARY_PATH=str(tmp_path / "none.so"))
    assert status == 1
    assert "apt-get install" in words and "conda-forge" in words and "Traceback" not in words


def test_the_library_of_the_active_conda_environment_comes_first(tmp_path, monkeypatch):
    wanted = str(tmp_path / "lib/libngspice.so")
    monkeypatch.setattr(library, "_loads", {wanted, "libngspice.so.0"}.__contains__)
    monkeypatch.delenv(library.VARIABLE, raising=False)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    assert library.find_library() == wanted
