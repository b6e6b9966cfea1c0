"""Without --allow-shell a deck runs no program, and changes no file outside its scratch folder."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import pipeline
from pipeline.errors import UserError
from pipeline.study.load import load_study

# Each would change the file `@`, if ngspice were left to itself. `if(x)` runs the file so named.
WAYS_OUT = [
    ("if(x)", ""),
    ("if(1) > @", ""),
    ('set g = ">"\necho hi $g @', ""),
    ('set g = ">"\nlet a = 1 $g @', ""),
    ("tran 1u 2u", ".options measoutfile=@\n.meas tran top max v(out)"),
    ("set command = shell\n$command rm @", ""),
    ("alias go shell\ngo rm @", ""),
    ("source if(x)", ""),
]


@pytest.fixture
def precious(write):
    path = write("mine", "precious")
    write(f"*ng_script\nshell rm {path}\necho gone > {path}\n", "if(x)")
    return path


@pytest.fixture
def unconfined(write, monkeypatch):
    """Workers take this machine for one that they cannot be confined on."""
    patch = write("import platform\nplatform.machine = lambda: 'vax'\n", "site/sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", str(patch.parent))


def way_out(divider, script, cards, path):
    script = f"op\n{script}\nop\nprint v(out)"
    return divider(script.replace("@", str(path)), cards.replace("@", str(path)))


@pytest.mark.parametrize(("script", "cards"), WAYS_OUT)
def test_no_spelling_changes_a_file(divider, simulate, precious, script, cards):
    (result,) = simulate(way_out(divider, script, cards, precious), 1e3)
    assert precious.read_text() == "mine"
    assert result.outputs["v(out)"] == approx(0.5)


def test_the_same_script_does_change_it_when_allowed(divider, simulate, precious):
    simulate(way_out(divider, *WAYS_OUT[-2], precious), 1e3, allow_shell=True)
    assert not precious.exists()


@pytest.mark.parametrize(("script", "cards"), WAYS_OUT[1:5])
def test_an_unconfined_ngspice_refuses_them_and_says_why(
    divider, simulate, precious, unconfined, script, cards
):
    with pytest.raises(UserError, match=r"my.cir, line \d+: the kernel cannot.*ARM64.*allow-shell"):
        simulate(way_out(divider, script, cards, precious), 1e3)
    assert precious.read_text() == "mine"


def test_an_unconfined_ngspice_runs_a_plain_script(divider, simulate, precious, unconfined):
    script = f"foreach v 1 2\nalter v1 dc=$v\nop\nprint v(out) > {precious}\nend\nwrite {precious}"
    assert simulate(divider(script), 1e3)[0].outputs == approx({"v(out)": 0.5, "v(out)_2": 1})
    assert precious.read_text() == "mine"


CONFINED = """
import os, socket, subprocess, sys
from pipeline.spice.confinement import confine

scratch, outside, port = sys.argv[1:]
confine(scratch)
open(f"{scratch}/own", "w").write(open(outside).read())
for attempt in (
    lambda: open(outside, "a"),
    lambda: os.truncate(outside, 0),
    lambda: os.remove(outside),
    lambda: open(f"{outside}.new", "w"),
    lambda: os.symlink(outside, f"{scratch}/link"),
    lambda: subprocess.run([sys.executable, "-V"]),
    lambda: socket.socket().connect(("127.0.0.1", int(port))),
):
    try:
        attempt()
    except PermissionError:
        print("stopped")
"""


def test_a_confined_process_has_its_scratch_folder_and_nothing_else(precious, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        command = [sys.executable, "-c", CONFINED, scratch, precious, port]
        said = subprocess.check_output(command, cwd=Path(pipeline.__file__).parents[1], text=True)
    assert said.split() == ["stopped"] * 7
    assert (scratch / "own").read_text() == precious.read_text() == "mine"


def test_a_script_reads_back_the_file_that_it_wrote(divider, simulate, tmp_path):
    script = f"op\nwrite {tmp_path}/op.raw\ndestroy all\nload {tmp_path}/op.raw\nprint v(out)"
    results = simulate(divider(script), 1e3, 3e3)
    assert [result.outputs["v(out)"] for result in results] == approx([0.5, 0.25])
    assert not (tmp_path / "op.raw").exists()


@pytest.mark.parametrize("place", ["script", "comment", "include", "spiceinit"])
def test_a_shell_line_runs_only_if_allowed(divider, write, simulate, tmp_path, caplog, place):
    line = f"shell touch {tmp_path}/ran"
    write(f".control\n{line}\n.endc\n" if place == "include" else "", "part.inc")
    write(line if place == "spiceinit" else "", ".spiceinit")
    script = f"{line if place == 'script' else ''}\nop\nprint v(out)"
    deck = divider(script, ".include part.inc\n" + (f"*# {line}" if place == "comment" else ""))
    assert simulate(deck, 1e3)[0].outputs == approx({"v(out)": 0.5})
    assert not (tmp_path / "ran").exists()
    assert "--allow-shell" in caplog.text
    assert simulate(deck, 1e3, allow_shell=True)[0].outputs == approx({"v(out)": 0.5})
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("line", ["set today=`date`", "pre_osdi a.osdi"])
def test_a_line_that_needs_a_program_is_refused_beforehand(divider, line):
    with pytest.raises(UserError, match=r"my.cir, line 8: .*--allow-shell"):
        load_study(divider(f"{line}\nop\nprint v(out)"), ["r=1:2"])


def test_compiled_models_load_from_the_users_own_start_up_file_alone(divider, write, simulate):
    own = write("osdi 'psp.osdi'\n", "home/.spiceinit")
    deck = divider()
    models = load_study(deck, ["r=1:2"]).benches[0].deck.origin.startup.models
    assert models == (f"osdi '{deck.parent}/psp.osdi'",)
    assert simulate(deck, 1e3)[0].outputs == approx({"v(out)": 0.5})
    own.rename(deck.parent / ".spiceinit")
    assert load_study(deck, ["r=1:2"]).benches[0].deck.origin.startup.models == ()


def test_a_spiceinit_in_the_working_folder_is_not_read(divider, write, simulate, monkeypatch):
    monkeypatch.chdir(write("option temp=127\n", "elsewhere/.spiceinit").parent)
    deck = divider("op\nprint v(t)", "i1 0 t 1\nrt t 0 1 tc1=0.01")
    assert simulate(deck, 1e3)[0].outputs == approx({"v(t)": 1})
