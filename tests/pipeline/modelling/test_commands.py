"""`model`, `predict`, `export` and `run`, as a user calls them."""

import io
import json
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st

import caffeine
from pipeline.baselines import scoring
from pipeline.baselines.methods import METHODS
from pipeline.cli.command import run_command
from pipeline.errors import UserError
from pipeline.exports import FORMATS, export_models
from pipeline.store import models as saved_models
from pipeline.store.folder import LOCK_FILE
from pipeline.store.models import read_models

ROOT = Path(__file__).parents[3]
QUICK = ["--effort", "0.02", "--jobs", "1"]
BOTH = ["--target", "fc", "--target", "gain"]


def sweep(rows=60, seed=0):
    r, c, idle = (10 ** np.random.default_rng(seed).uniform([3, -9, 0], [4, -8, 1], (rows, 3))).T
    gain = 20 * np.log10(r / (r + 2e3)) + np.sin(c * 5e8)
    return pd.DataFrame({"r": r, "c": c, "idle": idle, "fc": 0.159 / (r * c), "gain": gain})


def call(name, *arguments):
    return run_command(name, list(map(str, arguments)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modelled")
    sweep().to_csv(folder / "sweep.csv", index=False)
    assert call("model", folder / "sweep.csv", "--out", folder, *BOTH, *QUICK) == 0
    return folder


@pytest.fixture
def model(folder, tmp_path):
    return lambda *more: call("model", folder / "sweep.csv", "--out", tmp_path, *QUICK, *more)


@pytest.fixture
def predict(folder, tmp_path, capsys):
    def predict(table, *more):
        table.to_csv(tmp_path / "new.csv", index=False)
        assert call("predict", folder / "models.json", tmp_path / "new.csv", *more) == 0
        printed = capsys.readouterr()
        return pd.read_csv(io.StringIO(printed.out), dtype=str).astype(float), printed.err

    return predict


def test_every_method_is_compared_on_every_target(folder):
    table = pd.read_csv(folder / "comparison.csv").set_index(["target", "method"])
    assert len(table) == 2 * 9 and (table.train_rows == 45).all()
    assert table.test_error["fc", "CAFFEINE"] < 1e-9 < table.test_error["fc", "constant"]


def test_printed_equations_and_errors_are_those_of_predict(model, tmp_path, capsys):
    test = sweep(seed=1)
    test.to_csv(tmp_path / "test.csv", index=False)
    assert model(*BOTH, "--no-baselines", "--test", tmp_path / "test.csv") == 0
    printed, target = capsys.readouterr().out, read_models(tmp_path).target("gain")
    scope = vars(np) | {"max": np.maximum, "min": np.minimum} | dict(test.items())
    for which in ("short", "best"):
        equation = target.equation(which)
        assert f"gain = {equation.text}\n" in printed
        misses = np.abs(eval(equation.text, scope) - test.gain) / np.ptp(sweep().gain)
        assert equation.test_error == pytest.approx(np.sqrt(np.mean(misses**2)))
        assert equation.worst_error == pytest.approx(misses.max())


def test_the_test_rows_choose_nothing(model, tmp_path):
    found = []
    for shift in (0, 100):
        sweep(seed=1).assign(gain=sweep().gain + shift).to_csv(tmp_path / "t.csv", index=False)
        model("--target", "gain", "--ignore", "fc", "--test", tmp_path / "t.csv")
        [target] = read_models(tmp_path).targets
        choices = pd.read_csv(tmp_path / "comparison.csv").settings.fillna("").tolist()
        found.append(([e.text for e in target.front], target.short, target.best, choices))
    assert found[0] == found[1]


def test_the_reports_command_repeats_the_run_and_the_old_models_are_kept(
    model, folder, tmp_path, monkeypatch
):
    options = ["--exponents=-1,1/2,1", "--operators", "log", "--start", "fc=1/(r*c)", "--seed", "3"]
    assert model(*BOTH, "--no-baselines", *options) == 0
    first = (tmp_path / "models.json").read_bytes()
    page = (tmp_path / "report.html").read_text("utf-8")
    command = page.rpartition('<pre class="copy">')[2].partition("</pre>")[0]
    monkeypatch.chdir(folder)
    assert call(*shlex.split(command.replace("&#39;", "'"))[1:], "--out", tmp_path) == 0
    assert (tmp_path / "models.json").read_bytes() == first
    assert (tmp_path / "models.previous.json").read_bytes() == first


def test_workers_give_the_same_comparison(model, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "_CELLS_WORTH_WORKERS", 0)
    tables = []
    for jobs in (1, 2):
        assert model("--target", "gain", "--jobs", jobs) == 0
        tables.append(pd.read_csv(tmp_path / "comparison.csv").drop(columns="fit_seconds"))
    pd.testing.assert_frame_equal(*tables)


def test_a_large_table_states_the_baselines_subsets(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(METHODS, "SVM", replace(METHODS["SVM"], max_rows=20, max_inputs=2))
    sweep().to_csv(tmp_path / "t.csv", index=False)
    assert call("model", tmp_path / "t.csv", "--target", "fc", "--out", tmp_path, *QUICK) == 0
    stated = "SVM was trained on a random 20 of 45 rows and the 2 most telling of 3 inputs"
    assert stated in capsys.readouterr().out
    assert stated in (tmp_path / "report.html").read_text("utf-8")


def test_a_broken_py_earth_costs_only_its_own_row(model, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyearth", None)
    assert model("--target", "fc") == 0
    assert "MARS is left out of the comparison" in capsys.readouterr().err
    assert set(METHODS) - set(pd.read_csv(tmp_path / "comparison.csv").method) == {"MARS"}


def test_a_folder_that_cannot_be_made_is_refused_before_the_search(model, tmp_path, capsys):
    (tmp_path / "file").touch()
    assert model(*BOTH, "--out", tmp_path / "file" / "out") == 1
    assert "searching" not in capsys.readouterr().err


def test_a_black_box_that_wins_is_shown_to_win(model, capsys):
    assert model("--target", "gain", "--ignore", "fc", "--max-size", "3") == 0
    [line] = [line for line in capsys.readouterr().out.splitlines() if "  *" in line]
    ours, theirs = line.split("*")
    assert "/" in ours and "/" in theirs


@pytest.mark.parametrize(
    "text", ["x,y\n0,0\n1,1\n2,4\n3,9\n", "x,k,y\n1,7,5\n2,7,5\n3,7,5\n", "x,y\n1,0\n1,0\n"]
)
def test_a_tiny_table_gets_an_exact_equation(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert call("model", tmp_path / "t.csv", "--target", "y", "--out", tmp_path, *QUICK) == 0
    table = pd.read_csv(tmp_path / "t.csv")
    np.testing.assert_allclose(read_models(tmp_path).select()["y"].predict(table), table.y)


def test_names_stay_text_in_the_report_and_in_every_csv(tmp_path, capsys):
    names = {"r": "<b>x</b>", "c": "<script>", "fc": "=1+1", "gain": "@<i>y"}
    sweep(20).rename(columns=names).to_csv(tmp_path / "<u>.csv", index=False)
    targets = ["--target", "=1+1", "--target", "@<i>y"]
    assert call("model", tmp_path / "<u>.csv", *targets, "--out", tmp_path, *QUICK) == 0
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in report
    assert not any(tag in report for tag in ("<b>", "<script", "<i>y", "<u>"))
    assert set(pd.read_csv(tmp_path / "comparison.csv").target) == {"'=1+1", "'@<i>y"}
    capsys.readouterr()
    assert call("predict", tmp_path, tmp_path / "<u>.csv") == 0
    assert capsys.readouterr().out.startswith("'=1+1,'@<i>y\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-size", "0"], "max_size"),
        (["--operators", "frob"], "frob"),
        (["--exponents", "two"], "'two' is not a number"),
        (["--start", "r*c"], "TARGET=EQUATION"),
        (["--start", "fu=r*c"], "'fu', which is not a target"),
        (["--tube", "width=1"], "no setting 'width'"),
        (["--tube", "stop=soon"], "--tube stop"),
        (["--evolution", "population=many"], "--evolution population"),
        (["--seed", "-1"], "--seed must be"),
        (["--test", "nowhere.csv"], "nowhere.csv: No such file"),
    ],
)
def test_a_bad_option_gets_a_message(model, capsys, options, message):
    assert model(*BOTH, *options) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_every_command_finds_an_output_by_the_same_name(tmp_path, capsys):
    table = tmp_path / "bench.csv"
    sweep().drop(columns="gain").rename(columns={"fc": "Fc (Hz)"}).to_csv(table, index=False)
    options = "--target", "fc", "--start", "fc=0.2/(r*c)", "--no-baselines"
    assert call("model", table, "--out", tmp_path, *options, *QUICK) == 0
    capsys.readouterr()
    assert call("predict", tmp_path, table, "--target", "fc", "--model", "FC=short") == 0
    assert capsys.readouterr().out.startswith("Fc (Hz)\n")


def test_a_second_run_into_one_folder_is_refused(model, tmp_path, capsys):
    with FileLock(tmp_path / LOCK_FILE):
        assert model(*BOTH) == 1
    assert "another run" in capsys.readouterr().err


def test_ctrl_c_in_a_search_keeps_its_front_and_stops(model, tmp_path, monkeypatch):
    fit = caffeine.CaffeineRegressor.fit

    def interrupted_fit(self, *rows):
        fit(self, *rows).interrupted_ = True

    monkeypatch.setattr(caffeine.CaffeineRegressor, "fit", interrupted_fit)
    assert model(*BOTH) == 130
    saved = read_models(tmp_path)
    assert [target.name for target in saved.targets] == ["fc"] and not saved.complete
    assert "was interrupted" in (tmp_path / "report.html").read_text("utf-8")


def test_ctrl_c_in_the_baselines_keeps_every_front(model, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(scoring, "fit_baseline", interrupt)
    assert model(*BOTH) == 130
    assert read_models(tmp_path).complete and (tmp_path / "report.html").exists()


def test_predict_matches_columns_by_name(folder, predict):
    table = sweep()
    predicted, messages = predict(table[["gain", "idle", "c", "r"]])
    assert list(predicted) == ["fc", "gain"] and not messages
    for name, model in read_models(folder).select().items():
        np.testing.assert_array_equal(predicted[name], model.predict(table))


def test_predict_takes_any_model_on_the_front(folder, predict):
    predicted, _ = predict(sweep(), "--model", "short", "--model", "fc=1")
    assert predicted.fc.nunique() == 1
    short = read_models(folder).target("gain").equation("short").model
    np.testing.assert_array_equal(predicted.gain, short.predict(sweep()))


def test_predict_names_inputs_out_of_range_and_keeps_rows_in_step(predict):
    table = pd.DataFrame({"r": [2e3, 1e6, np.nan, 2e3], "c": [2e-9] * 4})
    predicted, messages = predict(table, "--target", "fc")
    np.testing.assert_allclose(predicted.fc, 0.159 / (table.r * table.c))
    assert "r is outside the modelled range" in messages and "c is outside" not in messages
    assert "fc is left empty in 1 row" in messages


def test_predict_gives_a_row_for_each_empty_or_oddly_labelled_row(predict):
    names, r = ["ota", None, "stdcell", "sigma-delta"], np.array([2e3, np.nan, 3e3, 4e3])
    predicted, _ = predict(pd.DataFrame({"name": names, "r": r, "c": r * 1e-12}), "--target", "fc")
    np.testing.assert_allclose(predicted.fc, 0.159e12 / r**2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "has no column 'c'"),
        (["--target", "fu"], "no model of 'fu'; there are fc, gain"),
        (["--model", "0"], "choose best, short or a number from 1 to"),
    ],
)
def test_predict_refuses_what_it_cannot_do(folder, tmp_path, capsys, options, message):
    (tmp_path / "t.csv").write_text("r,idle\n1,2\n")
    assert call("predict", folder, tmp_path / "t.csv", *options) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", [["predict", "sweep.csv"], ["export", "--format=spice"]])
def test_a_new_process_gives_the_same_without_numba(folder, capsys, monkeypatch, command):
    arguments = [command[0], str(folder), command[1].replace("sweep", str(folder / "sweep"))]
    assert call(*arguments) == 0
    script = (
        "import sys; sys.modules['numba'] = sys.modules['sklearn'] = None;"
        "from pipeline.__main__ import main; sys.exit(main())"
    )
    run = subprocess.run([sys.executable, "-c", script, *arguments], cwd=ROOT, capture_output=True)
    assert run.stdout.decode() == capsys.readouterr().out != ""


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: text.replace('"format":2', '"format":3', 1), "newer than this version"),
        (lambda text: text.replace('"best":', '"best":9', 1).replace(":9", ":99"), "damaged"),
        (lambda text: text.replace('"weight":', '"weight":"exit()","x":', 1), "targets.0.front.0"),
        (lambda text: text.replace('"name":"r"', '"name":"q"'), "other inputs than the file"),
    ],
)
def test_a_bad_models_file_gets_a_message(folder, tmp_path, edit, message):
    (tmp_path / "m.json").write_text(edit((folder / "models.json").read_text()))
    with pytest.raises(UserError, match=message):
        read_models(tmp_path / "m.json")


def test_names_print_in_any_locale(folder, tmp_path, monkeypatch):
    text = (folder / "models.json").read_text().replace('"fc"', '"fµ"')
    (tmp_path / "models.json").write_text(text, encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert call("export", tmp_path) == 0
    assert "fµ".encode() in sys.stdout.buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("kind", ["large table", "wide table", "large models", "deep models"])
def test_refusals_fit_in_little_memory_and_time(folder, tmp_path, kind):
    path = tmp_path / "input"
    with path.open("w") as file:
        if kind.startswith("large"):
            file.truncate(2**32)
        else:
            file.write(("1," * 200_000 + "\n") * 150 if kind == "wide table" else "[" * 10**7)
    files = [folder, path] if kind.endswith("table") else [path, folder / "sweep.csv"]
    capped = 'ulimit -v 600000 -t 10; OPENBLAS_NUM_THREADS=1 exec "$@"'
    command = ["bash", "-c", capped, "-", sys.executable, "-m", "pipeline.predict", *files]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.stderr.startswith("error: ") and run.stderr.count("\n") == 1


def test_a_models_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "m.json").open("wb") as file:
        file.truncate(saved_models.MAX_BYTES + 1)
    with pytest.raises(UserError, match="limit of 200 MB"):
        read_models(tmp_path / "m.json")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    path=st.lists(st.integers(0, 40), min_size=1, max_size=12),
    junk=st.sampled_from([None, True, -1, 10**400, float("nan"), "", "x\n", [], {}, [[]]]),
)
def test_a_mangled_models_file_exports_or_gets_a_message(folder, path, junk):
    node = data = json.loads((folder / "models.json").read_text())
    for step in path:
        parent, key = node, (list(node) if isinstance(node, dict) else range(len(node)))
        key = key[-1 - step % len(key)]
        node = parent[key]
        if not node or not isinstance(node, dict | list):
            break
    parent[key] = junk
    (folder / "mangled.json").write_text(json.dumps(data))
    try:
        saved = read_models(folder / "mangled.json")
    except UserError as error:
        assert "mangled.json" in str(error)
    else:
        assert all(export_models(saved, saved.select(), format) for format in FORMATS)


def test_run_goes_from_a_deck_to_its_closed_form(tmp_path):
    (tmp_path / "ohm.cir").write_text(
        "Ohm's law\n.param r=1k i=1m\ni1 0 a {i}\nr1 a 0 {r}\n"
        ".control\nop\nlet drop = v(a)\nprint drop\n.endc\n.end\n"
    )
    vary = ["--vary", "r=1k:10k", "--vary", "i=1m:2m", "--train", "20", "--test", "5"]
    assert call("run", tmp_path / "ohm.cir", *vary, "--out", tmp_path / "out", *QUICK) == 0
    model = read_models(tmp_path / "out").select()["drop"]
    assert model.predict({"r": 2e3, "i": 1.5e-3}) == pytest.approx(3, rel=1e-5)
    assert "No sample failed" in (tmp_path / "out" / "report.html").read_text("utf-8")
