"""The report, on equations that are written here so that each case is sure to arise."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from caffeine.chain import Chain, Step
from caffeine.model import Model
from caffeine.parsing import parse
from pipeline.modelling.assessment import Judge
from pipeline.modelling.comparison import equation_scores, score_of
from pipeline.modelling.loading import load_task
from pipeline.report.page import report_html
from pipeline.store.condition import Clause, Condition
from pipeline.store.models import SavedModels, Target, Textbook
from pipeline.store.origin import Selection

A, B = (f"mosfet_10_1_width_gm2_pmos_{end}" for end in ("first", "second"))
NAMES = ["ib", "v", A, B]
LONG = f"1e4*ib*(v + 3.25*{A} + 0.017*{B}**1.5)/(2.5 + v**2*{A}*{B} + exp(0.3*v*{A}))"
# An output, its unit, its law, and its short equation.
LAWS = [
    ("gain", "dB", "20*log10(1e6*ib/v)", "20*log10(1.01e6*ib/v)"),
    ("vref", "V", "1.2 + 1e-5*v", "1.2 + 1.01e-5*v"),
    ("leak", "A", "-1e-12*exp(12*v)", "-1.1e-12*exp(12*v)"),
    ("offset", "V", "1e-6*(v - 1)**5*exp(9*v)", "1e-6*(v - 1)**5*exp(9*v)"),
    ("rough", "V", f"v + {A}", "v + 2"),
    *((f"output_with_a_long_name_{n}", "Hz", LONG, LONG.replace("2.5", "2.6")) for n in range(7)),
]


def model_of(text):
    return Model(parse(text, NAMES), tuple(NAMES), ((0.0, 9.0),) * 4, 0, 0.1, 0.1)


def target_of(task, name, law, short):
    [output] = [output for output in task.targets if output.name == name]
    judge = Judge(task, output)
    sizes = [f"{law} + {' + '.join(['1e-30*v'] * n)}" for n in range(1, 20)] * (name == "gain")
    texts = [repr(float(np.median(judge.train.y))), short, *sizes]
    chain = Chain.of(NAMES, [(0.0, 9.0)] * 4, [Step("gm_m1", "S", parse(law, NAMES))], LAST)
    front = [*map(judge.equation, [*map(model_of, texts), chain])]
    counts = {"train_rows": len(judge.train.y), "test_rows": len(judge.test.y)}
    about = {"name": name, "unit": output.unit, "span": judge.span, "scale": judge.scale}
    return Target(**about, **counts, short=2, best=len(front), front=front)


LAST = Model(parse("gm_m1", ["gm_m1"]), ("gm_m1",), ((0.0, 1.0),), 0, 0.1, 0.1)


@pytest.fixture(scope="module")
def run():
    X = np.random.default_rng(0).uniform([3e-5, 0.2, 1, 1], [6e-4, 1.8, 3, 3], (80, 4))
    X[:2] = [[3e-5, 0.2, 1, 1], [6e-4, 1.8, 3, 3]]
    table = pd.DataFrame(X, columns=NAMES)
    for name, _, law, _ in LAWS:
        table[name] = model_of(law).predict(X)
    units = ["ib=A", *(f"{name}={unit}" for name, unit, _, _ in LAWS)]
    task = load_task(table, Selection(targets=[law[0] for law in LAWS], inputs=NAMES, units=units))
    targets = [target_of(task, name, law, short) for name, _, law, short in LAWS]
    gain = targets[0]
    gain.textbook = Textbook(equation=gain.front[2], meaning="Set by <m1>.", levers={"v": -8.686})
    gain.condition = Condition(clauses=[Clause(slopes={"v": 1}, above=True, limit=1.1)])
    scores = [score for target in targets for score in equation_scores(task, target, 1.0)]
    for target in targets:
        y = task.rows(target.name)[1].y
        scores.append(score_of(target, "Gaussian process", y, 1.01 * y))
    return task, SavedModels(name="amp", inputs=task.variables, targets=targets), scores


def page_of(task, models, scores=()):
    return report_html(task, {t.name: task for t in models.targets}, models, list(scores), "")


@pytest.fixture(scope="module")
def page(run):
    return page_of(*run)


def cards(page):
    return re.findall("<article.*?</article>", page, re.DOTALL)


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_the_page_is_whole_and_works_in_a_browser(page, layout_faults):
    assert layout_faults(page) == {"laptop": [], "phone": [], "print": []}


def test_the_page_refers_to_nothing_outside_itself(page):
    assert not re.search(r'https?:|src=|url\(|@import|<script|href="[^#]|\bnan\b', page)


def test_a_card_leads_with_the_textbook_equation_then_the_short_one_and_their_limits(page):
    card = words(cards(page)[0])
    parts = ["textbook", "Set by <m1>.", "short", "gain = 20*log10(1.01e6*ib/v)"]
    parts += ["Holds only where v > 1.1", "ib 3e−5 to 6e−4 A", "median miss", "0.086 dB"]
    places = [card.index(part) for part in parts]
    assert places == sorted(places)


def test_only_a_poor_equation_looks_poor(page):
    poor = [name for (name, *_), card in zip(LAWS, cards(page), strict=True) if "poor" in card]
    assert poor == ["rough"] and "misses too far" in cards(page)[4]


def test_an_output_with_no_useful_equation_shows_none(run):
    task, models, _ = run
    useless = models.target("rough").model_copy(update={"useful": False})
    [card] = cards(page_of(task, models.model_copy(update={"targets": [useless]})))
    assert "no useful equation" in card and "<math" not in card


def test_every_copied_text_runs_and_gives_the_equations_value(run, page):
    texts = re.findall(r'<pre class="copy[^>]*>(.*?)</pre>', page, re.DOTALL)
    point = dict(zip(NAMES, [1e-4, 1.3, 2.0, 1.5], strict=True))
    assert len(texts) > 50
    for text in map(html.unescape, texts):
        values = vars(np) | point
        exec(text, values)
        name = text.splitlines()[-1].partition(" = ")[0]
        known = [each.model.predict(point)[0] for each in run[1].target(name).front]
        assert pytest.approx(values[name], rel=1e-12) in known


def test_the_hint_picks_the_equation_of_one_output_alone(run, page):
    models, hint = run[1], re.search(r'id="t1-2".*?<code class="copy">(.*?)<', page, re.DOTALL)[1]
    chosen = models.select([], shlex.split(hint)[1:])
    assert [name for name in chosen if chosen[name] is not models.select()[name]] == ["vref"]


def test_names_with_one_prefix_are_whole_on_the_charts(page):
    assert {A, B} <= set(re.findall('<div class="x">(.*?)</div>', page))


def test_a_report_with_no_test_rows_claims_none():
    table = pd.DataFrame(np.arange(1.0, 21).reshape(5, 4) ** [1, 2, 0.5, 3], columns=NAMES)
    task = load_task(table.assign(y=2 * table.v), Selection(targets=["y"], inputs=NAMES))
    models = SavedModels(
        name="t", inputs=task.variables, targets=[target_of(task, "y", "2*v", "v")]
    )
    text = words(page_of(task, models).partition("<body>")[2])
    assert not len(task.test) and "There are no test rows" in text
    assert "test row" not in text.replace("no test rows", "")
