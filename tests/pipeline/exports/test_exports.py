"""Each export is run, and must give the numbers of `predict`."""

import re
import runpy
import shutil
import subprocess

import numpy as np
import pytest

from caffeine.chain import Chain, Step
from caffeine.expression import Call, Input, Power, Sum, Term, evaluate
from caffeine.model import Model
from caffeine.operators import OPERATORS
from caffeine.parsing import parse
from caffeine.typesetting import split_into_parts
from pipeline.errors import UserError
from pipeline.exports import FORMATS, export_models
from pipeline.exports.names import Identifiers
from pipeline.store.condition import Clause, Condition
from pipeline.store.models import Equation, SavedModels, Target, Textbook
from sampling import Variable

ODD_NAMES = ["N", "I", "lambda", "gamma", "v(out)", "W/L", "Cµ", "n", "v_out", "max", "np", "2x"]
ODD_NAMES += ["<b>x</b>", "=1+1", 'a"\n.control\nb\\', "time", "pi", "e", "%&#$_{}~^", "V", "温度"]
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
        "tiny_below": (Input(3, -4.0), Input(0)),
        "tinier_below": (Input(3, -5.5), Power(line(3, 0.5), -4.7)),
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


def stage():
    """A chain over a voltage, a size, the temperature and a corner, which holds for vin > 0.6."""
    inputs = [Variable("vin", 0.4, 1.2), Variable("w", 1e-6, 1e-5), Variable("temp", -40, 125)]
    inputs.append(Variable.listed("process", ["tt", "ss", "ff"]))
    names = ["vin", "w", "temp", "process=='ss'", "process=='ff'"]
    box = [(item.low, item.high) for item in inputs[:3]] + [(0, 1)] * 2
    gm = parse("100*w*vin*(1 - 0.2*process=='ss' + 0.1*process=='ff')*300/(temp + 273)", names)
    steps = [Step("gm_m1", "S", gm), Step("gds_m1", "S", parse("w + gm_m1/50", [*names, "gm_m1"]))]
    quantities = ("gm_m1", "gds_m1")
    last = Model(parse("20*log10(gm_m1/gds_m1)", quantities), quantities, ((1e-6, 1),) * 2, 0, 0, 0)
    gain = Target(
        **{"name": "gain", "unit": "dB", "span": 1, "train_rows": 9, "test_rows": 0},
        **{"short": 1, "best": 1},
        front=[Equation(text="", model=Chain.of(names, box, steps, last))],
        condition=Condition(clauses=[Clause(slopes={"vin": 1}, above=True, limit=0.6)]),
        textbook=Textbook(
            equation=Equation(text="", model=last),
            meaning="",
            quantities=[Variable(name, 1e-6, 1, unit="S") for name in quantities],
        ),
    )
    return SavedModels(name="stage", inputs=inputs, targets=[gain])


def stage_gain(vin, temp, corner=0.8, w=2e-6):
    gm = 100 * w * vin * corner * 300 / (temp + 273)
    return 20 * np.log10(gm / (w + gm / 50))


@pytest.fixture(params=["forms", "names"])
def saved(request):
    return saved_models(every_form(), "abcd", BOX) if request.param == "forms" else odd_models()


def points(saved, rows=6):
    random = np.random.default_rng(0)
    return {item.name: random.uniform(item.low, item.high, rows) for item in saved.inputs}


def export(saved, format, path, ports=(), which="best"):
    path.write_text(export_models(saved, saved.select([], [which]), format, ports), "utf-8")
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


def ngspice(folder, lines):
    """The operating point's node voltages; none if the deck is refused or has no solution."""
    control = [".control", "set numdgt=14", "op", "print all", ".endc", ".end", ""]
    (folder / "deck.cir").write_text("\n".join(["test", ".include m.inc", *lines, *control]))
    run = subprocess.run(["ngspice", "-b", "deck.cir"], cwd=folder, capture_output=True)
    printed = re.findall(r"^(out\w+) = (\S+)", run.stdout.decode(errors="replace"), re.MULTILINE)
    return {node: float(value) for node, value in printed}


def spice_deck(format, text, inputs, outputs):
    """Lines that use an export as its comments describe it, with output i at the node out<i>."""
    nodes = [f"out{i}" for i in range(len(outputs))]
    if format == "spice":
        uses = [f"b{node} {node} 0 v={{{name}}}" for node, name in zip(nodes, outputs, strict=True)]
        return [*(f".param {name}={value!r}" for name, value in inputs.items()), *uses]
    lines = [f"v_{name} n_{name} 0 {value!r}" for name, value in inputs.items()]
    if format == "spice-func":
        for node, name in zip(nodes, outputs, strict=True):
            arguments = re.search(rf"^.func {name}\((.*?)\)", text, re.MULTILINE)[1]
            lines.append(
                f"b{node} {node} 0 v={name}(" + re.sub(r"\w+", r"v(n_\g<0>)", arguments) + ")"
            )
        return lines
    opening = re.search("^.subckt.*", text, re.MULTILINE)[0]
    pins = [f"n_{name}" for name in re.findall(r"(\w+)_in\b", opening)]
    settings = [f"{name}={inputs[name]!r}" for name in re.findall(r"(\w+)=", opening)]
    words = ["x1", *pins, *nodes, *["outvalid"] * bool(pins), "equations", *settings]
    return [*lines, " ".join(words)]


@pytest.mark.parametrize("format", ["spice", "spice-func", "spice-subckt", "pins"])
def test_spice_agrees_with_predict_in_ngspice(saved, format, tmp_path):
    ports = [item.name for item in saved.inputs] if format == "pins" else []
    format = "spice-subckt" if ports else format
    text = export(saved, format, tmp_path / "m.inc", ports).read_text(encoding="utf-8")
    names, table, models = declared_names(saved, text), points(saved, 3), saved.select()
    for row in range(3):
        inputs = {names[name]: float(values[row]) for name, values in table.items()}
        found = ngspice(tmp_path, spice_deck(format, text, inputs, [names[n] for n in models]))
        expected = {f"out{i}": m.predict(table)[row] for i, m in enumerate(models.values())}
        assert found == pytest.approx(expected | ({"outvalid": 1} if ports else {}), 1e-8)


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
    names = Identifiers(ODD_NAMES, {"max"}, str.lower)
    assert len({name.lower() for name in names.values()}) == len(names)
    assert [names[name] for name in ("v_out", "v(out)", "W/L", "Cµ", "N", "n", "max")] == [
        *("v_out", "v_out_", "W_L", "Cu", "N", "n_", "max_")
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(
    "models", [odd_models, stage, lambda: saved_models(every_form(), "abcd", BOX)]
)
def test_latex_compiles(models, tmp_path):
    saved = models()
    export(saved, "latex", tmp_path / "m.tex")
    page = r"\documentclass{article}\usepackage{amsmath}\begin{document}\input{m}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-800:]


def test_python_carries_steps_text_and_the_condition(tmp_path):
    gain = runpy.run_path(export(stage(), "python", tmp_path / "m.py"))["gain"]
    assert gain(vin=0.9, w=2e-6, temp=125, process="ss") == pytest.approx(stage_gain(0.9, 125))
    with pytest.warns(UserWarning, match="process is none of"):
        found = gain(vin=[1, 0.5, 1], w=2e-6, temp=0, process=["ff", "tt", "sf"])
    np.testing.assert_allclose(found, [stage_gain(1, 0, 1.1), np.nan, np.nan])


@pytest.mark.parametrize("format", ["spice", "spice-func", "spice-subckt"])
def test_spice_follows_the_circuits_temperature_and_carries_steps_and_text(format, tmp_path):
    text = export(stage(), format, tmp_path / "m.inc").read_text(encoding="utf-8")
    deck = spice_deck(format, text, {"vin": 0.9, "w": 2e-6, "process": 1}, ["gain"])
    for temp in (-40, 125):
        found = ngspice(tmp_path, [*deck, f".temp {temp}"])
        assert found == pytest.approx({"out0": stage_gain(0.9, temp)}, 1e-8)


@pytest.mark.parametrize("format", ["spice", "spice-func", "spice-subckt"])
def test_spice_gives_no_number_where_the_circuit_fails(format, tmp_path):
    saved = stage()
    text = export(saved, format, tmp_path / "m.inc").read_text(encoding="utf-8")
    found = ngspice(
        tmp_path, spice_deck(format, text, {"vin": 0.5, "w": 2e-6, "process": 1}, ["gain"])
    )
    assert found.get("out0", np.inf) > 1e30


@pytest.mark.parametrize(
    ("vin", "taken", "valid"), [(0.9, 0.9, 1), (1.2, 1.2, 1), (1.21, 1.21, 0), (0.5, 0, 0)]
)
def test_a_port_follows_its_node_and_says_when_it_is_valid(vin, taken, valid, tmp_path):
    text = export(stage(), "spice-subckt", tmp_path / "m.inc", ["VIN"]).read_text(encoding="utf-8")
    deck = spice_deck("spice-subckt", text, {"vin": vin, "w": 2e-6, "process": 1}, ["gain"])
    expected = {"out0": taken and stage_gain(taken, 27), "outvalid": valid}
    assert ngspice(tmp_path, deck) == pytest.approx(expected, 1e-5)


def test_the_subcircuit_settles_inside_a_feedback_loop(tmp_path):
    saved = saved_models({"y": parse("2 + log(a)", "a")}, "a", [(0.1, 10)])
    export(saved, "spice-subckt", tmp_path / "m.inc", ["a"])
    found = ngspice(tmp_path, ["x1 outa y outvalid equations", "e1 outa 0 set y 10", "v1 set 0 3"])
    assert found["outa"] == pytest.approx(10 * (1 - np.log(found["outa"])), 1e-3)
    assert found["outvalid"] == 1


@pytest.mark.parametrize("ports", [[], ["vin"]])
def test_verilog_a_follows_its_ports_and_the_temperature(ports, tmp_path, monkeypatch):
    verilogae = pytest.importorskip("verilogae")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    gain = verilogae.load(str(export(stage(), "veriloga", tmp_path / "m.va", ports))).functions[
        "gain"
    ]
    vin = np.array([0.9, 0.5])
    given = {"voltages": {"br_vin_in": vin}} if ports else {"voltages": {}, "vin": vin}
    found = gain.eval(temperature=398.15, w=2e-6, process=1.0, **given)
    np.testing.assert_allclose(found, [stage_gain(0.9, 125), 0 if ports else np.nan])


@pytest.mark.skipif(not shutil.which("admsXml"), reason="needs the adms compiler")
def test_verilog_a_with_ports_compiles_in_adms(tmp_path):
    export(stage(), "veriloga", tmp_path / "m.va", ["vin"])
    run = subprocess.run(["admsXml", "m.va"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_textbook_equation_takes_device_quantities(tmp_path):
    module = runpy.run_path(export(stage(), "python", tmp_path / "m.py", which="textbook"))
    assert module["gain"](gm_m1=1e-3, gds_m1=1e-5) == pytest.approx(40)
    for format in [name for name in FORMATS if name.startswith("spice")]:
        text = export(stage(), format, tmp_path / "m.inc", which="textbook").read_text("utf-8")
        deck = spice_deck(format, text, {"gm_m1": 1e-3, "gds_m1": 1e-5}, ["gain"])
        assert ngspice(tmp_path, deck) == pytest.approx({"out0": 40})


def test_latex_gives_the_steps_with_their_units_and_the_condition():
    lines = export_models(saved := stage(), saved.select(), "latex").splitlines()[:-1]
    [step] = [line for line in lines if line.startswith(r"\mathit{gds}_{\mathit{m1}} &= ")]
    assert r"\text{[S]}" in step
    assert lines[-2] == r"&\quad \text{only where } \mathit{vin} > 0.6"


@pytest.mark.parametrize(
    ("format", "port", "message"),
    [("python", "vin", "only the formats"), ("veriloga", "process", "these can: vin, w, temp")],
)
def test_a_port_that_cannot_be_one_is_refused(format, port, message):
    with pytest.raises(UserError, match=message):
        export_models(stage(), stage().select(), format, [port])
