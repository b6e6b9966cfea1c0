"""Simulators' exports. The files in exports/ follow each one's layout, with known laws."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pipeline.errors import UserError
from pipeline.tables.reader import read_table
from pipeline.tables.roles import choose_inputs

EXPORTS = Path(__file__).with_name("exports")
XYCE_STEPS = "STEP  R1\n0  1.0e+03\n1  2.0e+03\nEnd of Xyce(TM) Parameter Sweep\n"
XYCE_PRINT = (
    "Index TIME V(A, B)\n0 0.0 1.0\n1 1.0e-3 2.0\n0 0.0 3.0\n1 1.0e-3 4.0\n"
    "End of Xyce(TM) Parameter Sweep\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="export.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_table(tmp_path / name)

    return read


def cells(table):
    return {
        name: list(column.texts)
        if column.levels
        else [v if v == v else None for v in column.values]
        for name, column in table.columns.items()
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize(
    ("file", "target", "inputs", "law"),
    [
        ("hspice.mt0", "tf", ["r", "c"], lambda r, c: 2.3 * r * c),
        ("ltspice.log", "tau", ["r", "c"], lambda r, c: r * c),
        ("ltspice_export.txt", "I(R1)", ["R", "v1"], lambda r, v: v / r),
        ("maestro.csv", "fc", ["r", "c"], lambda r, c: 1 / (2 * np.pi * r * c)),
        ("wrdata.txt", "cur", ["v-sweep"], lambda v: 1e-4 * v**2),
        ("xyce.csv", "ONOISE", ["FREQ"], lambda f: 2e-21 * f),
    ],
)
def test_an_export_gives_its_inputs_and_its_law(tmp_path, encoding, file, target, inputs, law):
    (tmp_path / file).write_text((EXPORTS / file).read_text(), encoding=encoding)
    table = read_table(tmp_path / file)
    targets = table.find([target])
    chosen, _ = choose_inputs(table, targets)
    assert [column.name for column in chosen] == inputs
    assert len(table) >= 16
    assert targets[0].values == approx(law(*(c.values for c in chosen)), rel=5e-4, abs=0)


def test_hspice_s_x_is_mega_and_a_failure_is_a_gap(read):
    head = "$DATA1 SOURCE='HSPICE' PARAM_COUNT=1\n.TITLE ''\nr fu\npm alter#\n"
    table = read(head + "1.0k 2.5x\n60.0 1\n2.0k failed\n5.0m 1\n")
    assert cells(table) == {
        "r": [1e3, 2e3],
        "fu": [2.5e6, None],
        "pm": [60, 5e-3],
        "alter#": [1, 1],
    }
    assert table.outputs == ["fu", "pm"]
    with pytest.raises(UserError, match=r"line 7 has 2 cells.* cut short"):
        read(head + "1.0k 2.5x\n60.0 1\n2.0k failed\n")


def test_an_ltspice_log_joins_measurements_by_step(read):
    table = read(
        "Circuit: * a.asc\n.step r=1000\n.step r=2000\n\n"
        "Measurement: top\n  step\tMAX(v(out))\tFROM\tTO\n  1\t1.5\t0\t1\n  2\t2.5\t0\t1\n\n"
        "Measurement: h\n  step\tv(out)\tat\n  2\t(-3dB,-45°)\t1000\n\nDate: today\n"
    )
    expected = {"r": [1e3, 2e3], "top": [1.5, 2.5], "h": [None, -3], "h_phase": [None, -45]}
    assert cells(table) == expected
    assert table.outputs == ["top", "h", "h_phase"]


def test_an_ltspice_ac_export_gives_gain_and_phase(read):
    point = "1.00000000000000e+03\t(-{}.0e+00dB,-4.5e+01°)\n"
    steps = [f"Step Information: R={r}  (Run: {n}/2)\n{point.format(n)}" for n, r in ("12", "25")]
    assert cells(read("Freq.\tV(out)\n" + "".join(steps))) == {
        "R": [2, 5],
        "Freq.": [1e3, 1e3],
        "V(out)": [-1, -2],
        "V(out)_phase": [-45, -45],
    }


def test_maestro_s_corners_become_rows(read):
    table = read(
        ",,Parameter,,,,,,C0,C1\n,,temperature,,,,,,-40,125\n,,models.scs,,,,,,ss,ff\n\n"
        "Point,Test,Output,Spec,Weight,Pass/Fail,Min,Max,C0,C1\n"
        "Parameters: w=2u,,,,,,,,,\n1,ac,/out,,,,,,,\n1,ac,fu,> 1M,,pass,2M,3M,2M,3M\n"
        "Parameters: w=4u,,,,,,,,,\n2,ac,/out,,,,,,,\n2,ac,fu,> 1M,,fail,,,eval err,5M\n"
    )
    assert cells(table) == {
        "w": [2e-6, 2e-6, 4e-6, 4e-6],
        "temperature": [-40, 125, -40, 125],
        "models.scs": ["ss", "ff", "ss", "ff"],
        "fu": [2e6, 3e6, None, 5e6],
    }


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(",", ", "),
        lambda text: text.replace("Point,Test,Output", "POINT,TEST ,OUTPUT"),
        lambda text: text.replace("\n", ",checked\n"),
        lambda text: text.replace("1,ac,fc", "1,AC ,fc", 1),
    ],
)
def test_maestro_s_export_survives_a_spreadsheet(read, edit):
    text = (EXPORTS / "maestro.csv").read_text()
    assert cells(read(edit(text))) == cells(read(text))


def test_viva_s_traces_become_rows(read):
    names = ",".join(f"/out (r={r}) {axis}" for r in ("1k", "2k") for axis in "XY")
    table = read(f"{names}\n0,1,0,3\n1,2,,\n")
    assert cells(table) == {"r": [1e3, 2e3, 1e3], "X": [0, 0, 1], "/out": [1, 3, 2]}


def test_xyce_s_steps_come_from_the_file_beside_it(read, tmp_path):
    with pytest.raises(UserError, match=r"\.res file"):
        read(XYCE_PRINT, "a.cir.prn")
    (tmp_path / "a.cir.res").write_text(XYCE_STEPS)
    assert cells(read(XYCE_PRINT, "a.cir.prn")) == {
        "R1": [1e3, 1e3, 2e3, 2e3],
        "TIME": [0, 1e-3, 0, 1e-3],
        "V(A, B)": [1, 2, 3, 4],
    }
    (tmp_path / "a.cir.mt1").write_text("DELAY = FAILED\n")
    assert cells(read("DELAY = 1.5e-09\n", "a.cir.mt0")) == {
        "R1": [1e3, 2e3],
        "DELAY": [1.5e-9, None],
    }


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs the ngspice program")
def test_what_ngspice_writes_is_read(tmp_path):
    (tmp_path / "rc.cir").write_text(
        "* rc\nv1 in 0 ac 1\nr1 in out 1k\nc1 out 0 1u\n.control\nac dec 20 1 10k\n"
        "wrdata bare.txt v(out)\nset wr_vecnames\nwrdata wrdata.txt v(out) vm(out) vp(out) vm(in)\n"
        "print v(out) vm(out) vp(out) vm(in) > print.txt\n.endc\n.end\n"
    )
    subprocess.run(["ngspice", "-b", "rc.cir"], cwd=tmp_path, capture_output=True, check=False)
    for name in ("wrdata.txt", "print.txt"):
        table = read_table(tmp_path / name)
        found = {name: column.values for name, column in table.columns.items()}
        assert table.outputs == ["re(v(out))", "im(v(out))", "vm(out)", "vp(out)", "vm(in)"]
        response = 1 / (1 + 2e-3j * np.pi * np.logspace(0, 4, 81))
        assert found["re(v(out))"] + 1j * found["im(v(out))"] == approx(response, rel=1e-5)
        assert found["vp(out)"] == approx(np.angle(response), rel=1e-5)
    with pytest.raises(UserError, match="wr_vecnames"):
        read_table(tmp_path / "bare.txt")


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    file=st.sampled_from(sorted(EXPORTS.iterdir())),
    edits=st.lists(
        st.tuples(st.integers(0, 500), st.integers(0, 900), st.text(',\t \n"=.1e', max_size=3)),
        max_size=3,
    ),
)
def test_a_mangled_export_gives_a_table_or_a_message(tmp_path_factory, file, edits):
    text = file.read_text()
    for place, length, inserted in edits:
        text = text[:place] + inserted + text[place + length :]
    path = tmp_path_factory.getbasetemp() / file.name
    path.write_text(text)
    try:
        table = read_table(path)
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert {len(column.values) for column in table.columns.values()} == {len(table)}
