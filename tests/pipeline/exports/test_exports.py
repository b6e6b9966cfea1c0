"""Each export is run, and must give the numbers of `predict`."""

import re
import runpy
import shutil
import subprocess

import numpy as np
import pytest

from caffeine.expression import Call, Input, Power, Sum, Term, evaluate
from caffeine.model import Model
from caffeine.operators import OPERATORS
from caffeine.typesetting import split_into_parts
from pipeline.exports import export_models
from pipeline.exports.names import identifiers
from pipeline.store.models import Equation, SavedModels, Target
from sampling import Variable

ODD_NAMES = ["N", "I", "lambda", "gamma", "v(out)", "W/L", "Cµ", "n", "v_out", "max", "np", "2x"]
ODD_NAMES += ["<b>x</b>", "=1+1", 'a"\n.control\nb\\', "temp", "pi", "e", "%&#$_{}~^", "V", "温度"]
BOX = [(0.5, 2.0), (-3.0, -1.0), (-1.0, 1.5), (1e-15, 1e-14)]


def line(index, weight=1.0, offset=0.0):
    return Sum((Term(weight, (Input(index),)), *([Term(offset)] if offset else [])))


def every_form():
    arguments = line(0, 0.7, 0.1), line(2, -1.3, 0.9), line(1), line(3, -1e14, 2.0)
    forms = {
        f"op_{name}": Sum((Term(-1.5, (Call(name, arguments[: operator.arity]),)), Term(0.25)))
        for name, operator in OPERATORS.items()
    }
    long = Sum(tuple(Term(0.1 * n, (Input(0, n), Input(2, 2.0))) for n in range(1, 8)))
    factors = {
        "odd": (Input(1, 3.0), Input(2, 2.0)),
        "odd_below": (Input(2), Input(1, -3.0), Input(0, -0.5)),
        "negated": (Input(1, 1.7, True), Input(1, -1.0, True), Input(1, 1.0, True)),
        "tiny": (Input(3, -2.0), Input(0, 1 / 3)),
        "ratio": (Power(line(2, -1.0, 4.0), 1.0), Power(line(1, 2.0, 0.5), -1.0)),
        "cube": (Power(line(1, 1.0, -0.5), 3.0),),
        "signs": (Call("max", (line(0, -1.0), line(1, 0.5))), Call("exp10", (line(0, -1.0),))),
        "long": (Call("exp", (Sum((Term(-0.1, (Power(long, -1.0),)),)),)), Power(long, 0.5)),
    }
    forms |= {name: Sum((Term(-1.0, parts),)) for name, parts in factors.items()}
    return forms | {"constant": Sum((Term(-1.234567890123e23),)), "zero": Sum(())}


def saved_models(forms, names, box):
    targets = [
        Target(
            name=name,
            unit="µV/√Hz\n%",
            span=1,
            train_rows=9,
            test_rows=0,
            short=1,
            best=1,
            front=[Equation(text="", model=Model(form, tuple(names), tuple(box), 0, 0, 0))],
        )
        for name, form in forms.items()
    ]
    inputs = [Variable(name=n, low=a, high=b) for n, (a, b) in zip(names, box, strict=True)]
    return SavedModels(name="coding: rot13\n*#shell", inputs=inputs, targets=targets)


def odd_models():
    total = Sum(tuple(Term(1.5**i, (Input(i),)) for i in range(len(ODD_NAMES))))
    forms = dict.fromkeys(["gain (dB)", "predict", "slew", "v(out)/2", "Gamma"], total)
    return saved_models(forms, ODD_NAMES, [(1.0, 2.0)] * len(ODD_NAMES))


@pytest.fixture(params=["forms", "names"])
def saved(request):
    return saved_models(every_form(), "abcd", BOX) if request.param == "forms" else odd_models()


def points(saved, rows=6):
    random = np.random.default_rng(0)
    return {item.name: random.uniform(item.low, item.high, rows) for item in saved.inputs}


def export(saved, format, path):
    path.write_text(export_models(saved, saved.select(), format), encoding="utf-8")
    return path


def declared_names(saved, text):
    """Each column's identifier, as the export's comments give it, in the order of the columns."""
    columns = [item.name for item in [*saved.inputs, *saved.targets]]
    return dict(zip(columns, re.findall(r"^\S+   (\w+)", text, re.MULTILINE), strict=True))


def test_python_agrees_with_predict(saved, tmp_path):
    module, table = runpy.run_path(export(saved, "python", tmp_path / "m.py")), points(saved)
    exported = module["predict"](table)
    for name, model in saved.select().items():
        np.testing.assert_allclose(exported[name], model.predict(table), rtol=1e-12)


def test_python_functions_take_names_and_warn_outside_the_range(tmp_path):
    saved = saved_models({"y": line(0, 2.0)}, "abcd", BOX)
    function = runpy.run_path(export(saved, "python", tmp_path / "m.py"))["y"]
    assert function(a=1, b=0) == 2
    with pytest.warns(UserWarning, match="a is outside the modelled range"):
        assert function(a=3) == 6


def test_spice_agrees_with_predict_in_ngspice(saved, tmp_path):
    text = export(saved, "spice", tmp_path / "m.inc").read_text(encoding="utf-8")
    names, table, models = declared_names(saved, text), points(saved), saved.select()
    for row in range(6):
        deck = ["test", *(f".param {names[n]}={float(v[row])!r}" for n, v in table.items())]
        deck += [".include m.inc"]
        deck += [f"v{i} out{i} 0 {{{names[name]}}}" for i, name in enumerate(models)]
        deck += [".control", "set numdgt=14", "op", "print all", ".endc", ".end"]
        (tmp_path / "deck.cir").write_text("\n".join(deck) + "\n")
        run = subprocess.run(["ngspice", "-b", "deck.cir"], cwd=tmp_path, capture_output=True)
        printed = dict(re.findall(rb"^out(\d+) = (\S+)", run.stdout, re.MULTILINE))
        assert len(printed) == len(models), run.stderr
        for i, (name, model) in enumerate(models.items()):
            assert float(printed[b"%d" % i]) == pytest.approx(model.predict(table)[row], 1e-9), name


def test_spice_keeps_plain_names():
    saved = saved_models({"Gain": line(0, 2.0)}, ["R1", "b", "c", "d"], BOX)
    assert export_models(saved, saved.select(), "spice").endswith("\n.param Gain = {2.0*R1}\n")


@pytest.mark.skipif(not shutil.which("admsXml"), reason="needs the adms compiler")
def test_verilog_a_compiles_in_adms(saved, tmp_path):
    export(saved, "veriloga", tmp_path / "m.va")
    run = subprocess.run(["admsXml", "m.va"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_verilog_a_agrees_with_predict(saved, tmp_path, monkeypatch):
    verilogae = pytest.importorskip("verilogae")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = export(saved, "veriloga", tmp_path / "m.va")
    names, table = declared_names(saved, path.read_text(encoding="utf-8")), points(saved)
    functions = verilogae.load(str(path)).functions
    for name, model in saved.select().items():
        arguments = {names[column]: table[column] for column in model.used_inputs}
        exported = functions[names[name]].eval(temperature=300.0, voltages={}, **arguments)
        np.testing.assert_allclose(exported, model.predict(table), rtol=1e-9, err_msg=name)


def test_latex_is_balanced_and_keeps_names_as_text(saved):
    text = export_models(saved, saved.select(), "latex")
    lines = [line for line in text.splitlines() if not line.startswith("%")]
    for line in lines:
        bare = re.sub(r"\\[#$%&_{}]", "", line)
        assert bare.count("{") == bare.count("}") and bare.count(r"\left") == bare.count(r"\right")
        assert not re.search("[#$%~<]", bare)
    assert lines.count(r"\begin{align*}") == lines.count(r"\end{align*}") == len(saved.targets)


def test_latex_writes_fractions_roots_and_powers_of_ten():
    form = Sum((Term(2.5e-7, (Input(0, 0.5), Input(1, -2.0))), Term(-3.0)))
    saved = saved_models({"fu": form}, ["lambda", "W/L"], BOX[:2])
    expected = (
        r"\frac{2.5 \times 10^{-7} \cdot \sqrt{\lambda}}{{\left(\textit{W/L}\right)}^{2}} - 3"
    )
    assert rf"\mathit{{fu}} &= {expected}" in export_models(saved, saved.select(), "latex")


def test_the_parts_of_a_long_equation_add_up_to_it():
    form, columns = every_form()["long"], {0: 1.3, 2: 0.4}
    parts = split_into_parts([form], 4, 16)
    assert len(parts) > 1
    for number in reversed(range(1, len(parts))):
        columns[3 + number] = evaluate(parts[number], columns)
    assert evaluate(parts[0], columns) == evaluate(form, columns)


def test_identifiers_are_distinct_and_plain_names_keep_theirs():
    names = identifiers(odd_models(), {"max"}, str.lower)
    assert len({name.lower() for name in names.values()}) == len(names)
    assert [names[name] for name in ("v_out", "v(out)", "W/L", "Cµ", "N", "n", "max")] == [
        *("v_out", "v_out_", "W_L", "Cu", "N", "n_", "max_")
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles(saved, tmp_path):
    export(saved, "latex", tmp_path / "m.tex")
    page = r"\documentclass{article}\usepackage{amsmath}\begin{document}\input{m}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-800:]
