"""Classic stages as bare decks, each with the gain and bandwidth that a textbook derives for it.

python -m benchmarks.stages [--rows 243] [--seeds 3]
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import sympy

import netlists
from caffeine.model import Model
from pipeline import api
from pipeline.modelling.loading import load_task
from pipeline.modelling.task import Task
from pipeline.textbook.finding import find_textbook

# Currents set the bias. `cbig` grounds a source for signals, as a bypass capacitor would.
DECK = """{name}
.include {models}
.model npn npn is=1e-16 bf=120 vaf=40 cje=0.5p cjc=0.3p tf=0.1n
.param {parameters}
vdd vdd 0 5
vin in 0 dc 1.6 ac 1
cl out 0 {{cl}}
{circuit}
.control
op
ac dec 20 1 10g
meas ac gain find vdb(out) at=1
let corner = gain - 3.0103
meas ac bw when vdb(out)=corner fall=1
.endc
.end
"""
RANGES = {
    "w": "20u:200u", "l": "0.8u:2u", "w2": "20u:200u", "l2": "0.8u:2u", "ib": "20u:100u",
    "rd": "5k:25k", "rs": "500:5k", "cl": "10p:50p",
}  # fmt: skip


class Stage(NamedTuple):
    """Books differ in what they neglect, so each output lists the forms that count."""

    circuit: str
    gain: tuple[str, ...]  # as a ratio
    bw: tuple[str, ...]  # in radians a second


STAGES = {
    "common source": Stage(
        "m1 out in s s nch w={w} l={l}\nrd vdd out {rd}\nib s 0 {ib}\ncbig s 0 1k",
        ("gm_m1/(gds_m1 + 1/rd)",),
        ("(gds_m1 + 1/rd)/cl",),
    ),
    "degenerated common source": Stage(
        "m1 out in s 0 nch w={w} l={l}\nrd vdd out {rd}\nrs s t {rs}\nib t 0 {ib}\ncbig t 0 1k",
        (
            "gm_m1*rd/(1 + (gm_m1 + gmb_m1)*rs)",
            "gm_m1*rd/(1 + (gm_m1 + gmb_m1)*rs + gds_m1*rd)",
            "gm_m1*rd/(1 + (gm_m1 + gmb_m1)*rs + gds_m1*(rd + rs))",
        ),
        (
            "1/(rd*cl)",
            "(1/rd + gds_m1/(1 + (gm_m1 + gmb_m1)*rs))/cl",
            "(1/rd + gds_m1/(1 + gm_m1*rs))/cl",
        ),
    ),
    "source follower": Stage(
        "m1 vdd in out 0 nch w={w} l={l}\nrs out t {rs}\nib t 0 {ib}\ncbig t 0 1k",
        ("gm_m1/(gm_m1 + gmb_m1 + 1/rs)", "gm_m1/(gm_m1 + gmb_m1 + gds_m1 + 1/rs)"),
        tuple(
            f"(gm_m1 + gmb_m1 + 1/rs{gds})/(cl{cgs})"
            for gds in ("", " + gds_m1")
            for cgs in ("", " + cgs_m1")
        ),
    ),
    "common gate": Stage(
        "m1 out g s 0 nch w={w} l={l}\nvg g 0 2\nrd vdd out {rd}\nib s 0 {ib}\ncbig s in 1k",
        ("(gm_m1 + gmb_m1)/(gds_m1 + 1/rd)", "(gm_m1 + gmb_m1 + gds_m1)/(gds_m1 + 1/rd)"),
        ("(gds_m1 + 1/rd)/cl",),
    ),
    "cascode": Stage(
        "m1 x in s s nch w={w} l={l}\nm2 out g x 0 nch w={w2} l={l2}\nvg g 0 2.8\n"
        "rbias vdd out 10k ac=1e15\nib s 0 {ib}\ncbig s 0 1k",
        (
            "gm_m1*(gm_m2 + gmb_m2)/(gds_m1*gds_m2)",
            "gm_m1*(gm_m2 + gmb_m2 + gds_m2)/(gds_m1*gds_m2)",
        ),
        (
            "gds_m1*gds_m2/((gm_m2 + gmb_m2)*cl)",
            "gds_m1*gds_m2/((gm_m2 + gmb_m2 + gds_m1)*cl)",
            "gds_m1*gds_m2/((gm_m2 + gmb_m2 + gds_m1 + gds_m2)*cl)",
        ),
    ),
    "differential pair": Stage(
        "m1 out in s 0 nch w={w} l={l}\nm2 outn inn s 0 nch w={w} l={l}\nvinn inn 0 dc 1.6 ac -1\n"
        "rd vdd out {rd}\nrdn vdd outn {rd}\ncln outn 0 {cl}\nib s 0 {ib}",
        ("gm_m1/(gds_m1 + 1/rd)",),
        ("(gds_m1 + 1/rd)/cl",),
    ),
    "five-transistor OTA": Stage(
        "m1 x in s 0 nch w={w} l={l}\nm2 out inn s 0 nch w={w} l={l}\nvinn inn 0 1.6\n"
        "m3 x x vdd vdd pch w={w2} l={l2}\nm4 out x vdd vdd pch w={w2} l={l2}\n"
        "m5 s b 0 0 nch w=100u l=2u\nm6 b b 0 0 nch w=100u l=2u\nib vdd b {ib}",
        ("gm_m1/(gds_m1 + gds_m3)",),
        ("(gds_m1 + gds_m3)/cl",),
    ),
    "common emitter": Stage(
        "q1 out in e npn\nrc vdd out {rd}\nib e 0 {ib}\ncbig e 0 1k",
        ("gm_q1/(1/ro_q1 + 1/rc)",),
        ("(1/ro_q1 + 1/rc)/cl", "(1/ro_q1 + 1/rc)/(cl + cmu_q1)"),
    ),
}


def simulated(name: str, folder: Path, rows: int, seed: int = 0) -> Task:
    circuit = STAGES[name].circuit
    ranges = {key: text for key, text in RANGES.items() if f"{{{key}}}" in circuit + "{cl}"}
    parameters = " ".join(f"{key}={text.partition(':')[0]}" for key, text in ranges.items())
    models = Path(netlists.__file__).with_name("generic07.lib")
    deck = folder / "stage.cir"
    deck.write_text(DECK.format(name=name, models=models, parameters=parameters, circuit=circuit))
    vary = [f"{key}={text}:log" for key, text in ranges.items()]
    api.generate(deck, folder / "data", vary=vary, train=rows, test=20, edge=0, seed=seed, jobs=1)
    return load_task(folder / "data")


def is_textbook(model: Model | None, forms: tuple[str, ...], output: str) -> bool:
    """Whether the equation is one of `forms` exactly, as a ratio of polynomials."""
    if model is None:
        return False
    symbols = {name: sympy.Symbol(name, positive=True) for name in model.inputs}
    found = sympy.sympify(str(model), symbols | {"log10": sympy.Function("log10")}, rational=True)
    if output == "gain":
        level = (found / 20).args
        found = level[0] if len(level) == 1 else sympy.nan
    else:
        found *= 2 * sympy.pi
    return any(sympy.cancel(found - sympy.sympify(form, symbols)) == 0 for form in forms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=243)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for name, stage in STAGES.items():
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                task = simulated(name, Path(folder), options.rows, seed)
            for output in task.targets:
                model = find_textbook(task, output).model
                verdict = is_textbook(model, getattr(stage, output.name), output.name)
                print(f"{name}, seed {seed}: {'yes' if verdict else 'NO'}: {output.name} = {model}")


if __name__ == "__main__":
    main()
