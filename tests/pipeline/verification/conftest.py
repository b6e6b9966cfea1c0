import shutil
from pathlib import Path

import pytest

import netlists


@pytest.fixture(autouse=True)
def in_a_folder_with_the_library(tmp_path, monkeypatch):
    shutil.copy(Path(netlists.__file__).with_name("generic18.lib"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def write():
    def write(name, text):
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write
