import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caffeine.expression import Input, Sum, Term
from caffeine.model import Model
from pipeline.modelling.failures import FailureCount
from pipeline.modelling.loading import load_task
from pipeline.report.axes import Axis
from pipeline.report.influence import influences
from pipeline.store.origin import Selection
from pipeline.text.wording import quantity
from pipeline.workflows.modelling import model_task
from sampling import Variable

PROBE = """<iframe src="report.html" width="%d" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const link = page.querySelector("svg a").getAttribute("href");
  const fraction = page.querySelector(".answer mfrac");
  const facts = {
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    stacked: box(fraction.children[0]).bottom <= box(fraction.children[1]).top,
    answerOnFirstScreen: box(page.querySelector(".answer")).bottom < 800,
    emptyCharts: all("svg").filter(svg => box(svg).width < 200).length,
    deadLinks: all("a").filter(a => !page.querySelector(a.getAttribute("href"))).length,
    requests: frames[0].performance.getEntriesByType("resource").length,
    linkedEquation: page.querySelector(link + " code").textContent.length > 0,
  };
  document.querySelector("pre").textContent = JSON.stringify(facts);
};
</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    r, c = np.random.default_rng(0).uniform([1e3, 1e-9], [1e4, 1e-8], (40, 2)).T
    table = pd.DataFrame({"r": r, "c": c, "fc": [f"{f} Hz" for f in 0.159 / (r * c)]})
    problem = load_task(table, Selection(targets=["fc"]))
    problem.failures = [FailureCount("fc", "no <crossing>", 3, "the gain stays under 1")]
    model_task(problem, folder, effort=0.02, jobs=1)
    return folder / "report.html"


def test_the_report_holds_each_part(report):
    text = report.read_text("utf-8")
    parts = ["[Hz]", "Valid for", "Error against size", "Predicted minus", "What moves fc"]
    parts += ["The whole front", "Gaussian process", "no &lt;crossing&gt;", "random_state=0"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_the_report_refers_to_nothing_outside_itself(report):
    assert not re.search(
        r'https?:|src=|url\(|@import|href="[^#]|\bnan\b', report.read_text("utf-8")
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("width", [1200, 400])
def test_the_report_lays_out_in_a_browser(report, tmp_path, width):
    probe = report.with_name(f"probe{width}.html")
    probe.write_text(PROBE % width)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom "
    flags += "--disable-background-networking --disable-component-update "
    flags += "--allow-file-access-from-files" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", probe.as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert json.loads(re.search("<pre>(.*)</pre>", page)[1]) == {
        "sideways": False,
        "stacked": True,
        "answerOnFirstScreen": True,
        "emptyCharts": 0,
        "deadLinks": 0,
        "requests": 0,
        "linkedEquation": True,
    }


def influence_of(*terms):
    inputs = [Variable(name=name, low=1, high=3) for name in "abc"]
    model = Model(Sum(terms), tuple("abc"), ((1, 3),) * 3, 0, 0, 0)
    return influences(model, inputs, np.random.default_rng(0).uniform(1, 3, (2000, 3)))


def test_shares_of_a_plane_go_as_the_squares_of_its_slopes():
    found = influence_of(Term(1, (Input(0),)), Term(-3, (Input(2),)))
    assert [item.input.name for item in found] == ["c", "a"]
    assert [item.share for item in found] == pytest.approx([0.9, 0.1], abs=0.02)
    assert found[0].per_percent == pytest.approx(-0.06)


def test_percent_per_percent_of_a_power_law_is_its_exponents():
    found = influence_of(Term(-5, (Input(0, 0.5), Input(1, -2))))
    assert [item.elasticity for item in found] == pytest.approx([-2, 0.5])


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e150, 1e150), min_size=1, max_size=3), st.booleans())
def test_any_values_get_a_few_distinct_ticks(values, log):
    labels = [label for _, label in Axis("", np.array(values), log).labelled_ticks()]
    assert 1 <= len(set(labels)) == len(labels) <= 8


def test_quantities_take_prefixes_only_on_si_units():
    assert quantity(4.7e-5, "A") == "47 µA" and quantity(999.9, "Hz") == "1 kHz"
    assert quantity(0.002, "dB") == "0.002 dB"
