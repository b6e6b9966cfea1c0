import ctypes
import signal

import pytest

from pipeline import export
from pipeline.cli.command import run_command


def compile_with(callback):
    """As Numba does: it is called back from C, and fails if the callback did not finish."""

    def execute(_):
        ctypes.CFUNCTYPE(None)(callback)()
        raise RuntimeError("no compiled object yet")

    return execute


def test_ctrl_c_in_a_callback_from_c_is_an_interruption(monkeypatch, capsys):
    monkeypatch.setattr(
        export, "execute", compile_with(lambda: signal.default_int_handler(2, None))
    )
    assert run_command("export", ["models.json"]) == 130
    assert capsys.readouterr().err == "interrupted\n"


def test_a_fault_of_ours_is_not_hidden(monkeypatch):
    monkeypatch.setattr(export, "execute", compile_with(lambda: None))
    with pytest.raises(RuntimeError):
        run_command("export", ["models.json"])
