"""Iterating on a study simulates only what the records lack."""

import json
import re
import shutil
from math import log10, pi

import pandas as pd
import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.generation import add_rows, generate
from pipeline.simulation.simulations import Simulations
from pipeline.store.files import RECORDS_FILE
from pipeline.study import recording
from pipeline.study.load import BUNDLED, load_study

DECK = "* rc\n.param r=1k\nv1 in 0 dc 1 ac 1\nr1 in out {r}\nr2 out 0 1k\nc1 out 0 1n\n.end\n"
STUDY = """
[variables]
r = "1k:4k"
[benches.rc]
deck = "my.cir"
analyses = ["ac dec 20 1k 100meg"]
[outputs]
vout = { measure = "op", of = "v(out)" }
"""


@pytest.fixture
def run(write, tmp_path, caplog):
    """Generates this study into one folder; gives train.csv, and the rows reused and simulated."""
    write(DECK)

    def run(study=STUDY, **options):
        caplog.clear()
        options = {"train": 12, "test": 0, "jobs": 1} | options
        with caplog.at_level("INFO", "pipeline"):
            generate(write(study, "study.toml"), tmp_path / "out", **options)
        counts = re.search(r"(\d+) reused, (\d+) simulated", caplog.text).groups()
        return pd.read_csv(tmp_path / "out/train.csv"), *map(int, counts)

    return run


def test_a_unit_formula_check_or_measurement_costs_no_simulation(run, write, monkeypatch):
    run()
    monkeypatch.setattr("pipeline.simulation.simulator._Worker", None)
    write(DECK.replace("r=1k", "r=2k"))
    more = """
        bw = { measure = "bandwidth", of = "v(out)", unit = "Hz" }
        drop = { measure = "gain", of = "(v(in) - v(out)) / v(in)" }
        power = { measure = "power", of = "v1" }
        half = "vout / 2"
        [checks]
        window = "0.25 < vout < 0.9"
        [corners]
        temp = [-40, 125]
    """
    table, reused, simulated = run(STUDY + more)
    assert (reused, simulated) == (12, 0)
    assert list(table["vout"].isna()) == list(table["r"] > 3e3)
    for row in table.dropna().itertuples():
        assert row.bw == approx((1 / row.r + 1e-3) / (2 * pi * 1e-9), rel=1e-3)
        assert row.drop == approx(20 * log10(1 - row.vout), abs=1e-3)
        assert (row.power, row.half) == approx((1 / (row.r + 1e3), row.vout / 2))


def test_what_a_record_lacks_is_simulated_at_the_same_points(run):
    before, *_ = run()
    table, *counts = run(STUDY + 'odd = { measure = "op", of = "sinh(v(out))" }')
    assert counts == [0, 12] and list(table["r"]) == list(before["r"])
    assert run()[1:] == (12, 0)


def test_margins_go_row_for_row_even_where_a_check_fails(run, tmp_path):
    table, *_ = run(STUDY + '[checks]\nwindow = "0.25 < vout < 0.9"\nlow = "r < 1k or r > 2k"')
    margins, vout = pd.read_csv(tmp_path / "out/margins_train.csv"), 1e3 / (1e3 + table["r"])
    assert list(margins["window: 1"]) == approx(list(vout - 0.25))
    assert list(margins["window: 2"]) == approx(list(0.9 - vout))
    assert list(margins["low"]) == approx([max(1e3 - r, r - 2e3) for r in table["r"]])


def test_a_narrower_range_keeps_the_rows_inside_and_tops_up(run):
    before, *_ = run()
    table, *counts = run(vary=["r=1k:2k"])
    assert counts == [4, 8] and table["r"].max() <= 2e3
    assert set(before["r"][before["r"] < 2e3]) <= set(table["r"])
    again, *counts = run()
    assert counts == [20, 0] and set(before["r"]) <= set(again["r"])


def test_a_wider_range_keeps_every_row_and_samples_the_new_part(run):
    before, *_ = run()
    table, *counts = run(vary=["r=1k:7k"])
    assert counts == [12, 6] and list(table["r"][:12]) == list(before["r"])
    assert table["r"][12:].min() > 4e3
    assert run(vary=["r=1k:7k"])[1:] == (18, 0)


def test_around_samples_near_a_design(run, write):
    sized = write(json.dumps({"design": {"R": 3900}}), "sized.json")
    table, *_ = run(around=sized)
    assert 3600 <= table["r"].min() < 3650 and 3950 < table["r"].max() <= 4000
    with pytest.raises(UserError, match="sets none of r"):
        run(around={"w": 1})


def test_added_rows_stay_and_edge_rows_are_apart(run, tmp_path):
    run(test=8)
    add_rows(tmp_path / "out", [{"r": 1234.5}], jobs=1)
    table, _, simulated = run(test=8)
    assert (simulated, len(table), table["r"].iloc[-1]) == (0, 13, 1234.5)
    assert sorted(pd.read_csv(tmp_path / "out/edge.csv")["vout"]) == approx([0.2, 0.5])


def test_a_row_that_the_user_added_is_not_lost(run, tmp_path):
    run()
    with (tmp_path / "out/train.csv").open("a") as table:
        table.write("1500,0.4\n")
    with pytest.raises(UserError, match=r"train\.csv is your own, or was changed"):
        run(train=14)
    assert (tmp_path / "out/train.csv").read_text().endswith("1500,0.4\n")


def test_any_command_s_points_are_shared(run, tmp_path):
    table, *_ = run()
    study = load_study(tmp_path / "study.toml", corners=["temp=27,85"])
    r = float(pd.read_csv(tmp_path / "out/train.csv", dtype=str)["r"][0])
    with Simulations(study, tmp_path / "out", jobs=1) as simulations:
        assert sorted(point["r"] for point, _ in simulations.known()) == approx(sorted(table["r"]))
        rows = simulations.rows([{"r": r, "temp": 27}, {"temp": 85}, {"R": 1e3, "temp": 85}])
    assert (simulations.reused, simulations.simulated) == (2, 1)
    assert [row.outputs["vout"] for row in rows] == approx([table["vout"][0], 0.5, 0.5])


def test_a_long_waveform_is_not_kept_but_its_measurements_are(run, tmp_path):
    points = recording.MAX_PLOT_BYTES // 10
    study = STUDY.replace("ac dec 20 1k 100meg", f"tran 1n {points}n")
    study += 'mean = { measure = "average", of = "v(out)" }\n'
    run(study, train=2)
    assert (tmp_path / "out" / RECORDS_FILE).stat().st_size < 100_000
    assert run(study + 'twice = "2 * mean"', train=2)[1:] == (2, 0)
    assert run(study + 'swing = { measure = "swing", of = "v(out)" }', train=2)[1:] == (0, 2)


def test_the_ota_s_records_are_small_and_serve_new_outputs(tmp_path, monkeypatch):
    shutil.copytree(BUNDLED, tmp_path / "netlists")
    study, out = tmp_path / "netlists/ota/study.toml", tmp_path / "out"
    generate(study, out, train=20, test=0, jobs=1)
    assert (out / RECORDS_FILE).stat().st_size < 20 * 50_000
    more = 'bw = { measure = "bandwidth", of = "v(out)" }\ngbw = "bw * 10^(gain/20)"\n[checks]\n'
    more += 'bias = { saturated = ["mb1"] }\nstable = "pm > 45"'
    study.write_text(study.read_text().replace("[checks]", more))
    monkeypatch.setattr("pipeline.simulation.simulator._Worker", None)
    generate(study, out)
    table = pd.read_csv(out / "train.csv")
    assert list(table["gbw"]) == approx(list(table["fu"]), rel=0.05)


LIBRARY = ".lib tt\n.param load=1k\n.endl\n.lib ss\n.param load=3k\n.endl\n"


def test_text_variables_pick_a_section_and_fill_a_name(write, tmp_path):
    write(LIBRARY, "process.lib")
    deck = write(
        "* d\n.lib process.lib tt\nv1 in 0 1\nx1 in out {kind}\nr2 out 0 {load}\n"
        ".subckt small a b\nr1 a b 1k\n.ends\n.subckt large a b\nr1 a b 9k\n.ends\n"
        ".control\nop\nprint v(out)\n.endc\n.end\n"
    )
    vary = ["process=tt,ss", "kind=small,large"]
    dataset = generate(deck, tmp_path / "out", vary=vary, train=12, test=0, jobs=1)
    assert dataset.inputs[0].values == ("tt", "ss")
    ohms = {"tt": 1, "ss": 3, "small": 1, "large": 9}
    for process, kind, vout in pd.read_csv(tmp_path / "out/train.csv").to_numpy():
        assert vout == approx(ohms[process] / (ohms[process] + ohms[kind]))
    with pytest.raises(UserError, match="no section ff; it has tt, ss"):
        load_study(deck, ["process=tt,ff", "kind=small,large"])
    with pytest.raises(UserError, match=r"no \{sort\} to fill"):
        load_study(deck, ["sort=small,large"])
