"""Explicit draws against the random numbers of plain ngspice."""

import re
import subprocess

import numpy as np
import pytest
from scipy import stats

from pipeline.spice.cards import Card
from pipeline.spice.definitions import split_parameters
from pipeline.spice.draws import MAX_DRAWS, explicit_draws
from pipeline.spice.expressions import heard_names
from pipeline.spice.sources import read_cards

# Each node is a sum of draws; which nodes share them is what ngspice decides.
SHARING = """
.param g=agauss(0,1,1) held={g} again={2*g + agauss(0,3,3)} chained={held}
.func scaled(x) {x*agauss(0,1,1)}
.func twice(x) {x+x}
.param by_function={scaled(2)}
v1 n1 0 {g}
v2 n2 0 'g'
v3 n3 0 {held}
v4 n4 0 dc={chained}
v5 n5 0 {again}
v6 n6 0 {again}
v7 n7 0 {g-g}
v8 n8 0 {by_function}
v9 n9 0 {by_function + twice(agauss(0,1,1))}
b1 n10 0 v = g + v(n3)
b2 n11 0 v=AGAUSS(1, 2, 1)
v10 n12 0 {gauss(-5,0.6,3) + agauss(agauss(0,1,1),1,1)}
.model shared r rsh={10+agauss(0,1,1)}
.subckt leaf p q given=0 own={agauss(0,1,1)}
.param local=agauss(0,1,1)
.param kept={local}
.model inner r rsh='10+g'
v1 p 0 {kept+given+own}
i1 0 q 1
r1 q r inner l=1 w=1
r2 r s shared l=1 w=1
v2 s 0 {kept+local+given}
.ends
.subckt branch p q r s
xa p q leaf given={g}
xb r s leaf params: given={held}
.ends
x1 n13 n14 n15 n16 branch
x2 n17 n18 leaf
"""
NODES = [f"n{i}" for i in range(1, 19)]


@pytest.fixture
def explicit(tmp_path):
    def explicit(text, commands=(), settable=()):
        (tmp_path / "deck.cir").write_text(f"* title\n{text}\n")
        cards = list(split_parameters(read_cards(tmp_path / "deck.cir")))
        cards, draws = explicit_draws(cards, [Card(line) for line in commands], settable)
        return "\n".join(card.text for card in cards), draws

    return explicit


@pytest.fixture
def ngspice(tmp_path):
    def ngspice(text, nodes, runs=1):
        script = f"repeat {runs}\nop\nprint {' '.join(nodes)}\ndestroy all\nremcirc\nmc_source\nend"
        deck = f"* title\n{text}\n.control\n{script}\n.endc\n.end\n"
        (tmp_path / "plain.cir").write_text(deck)
        said = subprocess.run(
            ["ngspice", "-b", "plain.cir"], cwd=tmp_path, capture_output=True, text=True
        )
        values = re.findall(r"^n\d+ = (\S+)", said.stdout, re.M)
        assert len(values) == runs * len(nodes), said.stderr
        return np.array(values, float).reshape(runs, -1)

    return ngspice


def at(text, draws, values):
    return "\n".join([text, *(draw.card(values) for draw in draws)])


def test_draws_are_shared_as_ngspice_shares_them(explicit, ngspice):
    text, draws = explicit(SHARING)
    nominal = ngspice(at(text, draws, {}), NODES)[0]
    slopes = np.vstack([ngspice(at(text, draws, {d.name: 1}), NODES) - nominal for d in draws])
    covariance = slopes.T @ slopes
    sigma = np.sqrt(np.diag(covariance))
    plain = ngspice(SHARING, NODES, runs=1000)
    assert np.abs((plain.mean(0) - nominal) / sigma).max() < 0.15
    assert np.abs((np.cov(plain.T) - covariance) / np.outer(sigma, sigma)).max() < 0.2
    assert np.abs(slopes).max(1).min() > 0


def test_uniform_and_two_valued_draws_keep_their_distribution(explicit, ngspice):
    deck = "v1 n1 0 {aunif(1,2)}\nv2 n2 0 {unif(4,0.5)}\nv3 n3 0 {limit(1,2)}"
    text, draws = explicit(deck)
    plain = ngspice(deck, NODES[:3], runs=1500)
    for z in (-1.3, 0.4):
        ours = ngspice(at(text, draws, {draw.name: z for draw in draws}), NODES[:3])[0]
        assert (plain[:, :2] < ours[:2]).mean(0) == pytest.approx([stats.norm.cdf(z)] * 2, abs=0.07)
        assert ours[2] == 1 + 2 * np.sign(z)
    assert set(plain[:, 2]) == {-1, 3}
    assert list(ngspice(at(text, draws, {}), NODES[:3])[0]) == [1, 4, 1]


def test_draws_are_named_after_their_devices(explicit):
    _, draws = explicit(
        ".subckt fet d\nm0 d d 0 0 n\n.model n.0 nmos vto={agauss(0,1,1)}\n"
        ".model n.1 nmos kp=1 vto = 'agauss(0,2,1)'\n.ends\n"
        ".subckt amp d\nxm1 d fet\nr1 d 0 {agauss(9,1,1)}\n.ends\nx1 d amp"
    )
    assert [(draw.name, draw.device) for draw in draws] == [
        ("draw:x1.r1", "x1.r1"),
        ("draw:x1.xm1.n:vto", "x1.xm1"),
    ]


SWITCHED = """.param on=1
.param on=0 g=agauss(0,1,1) held={g} shift='(1e-3*held+2)*on'
v1 n1 0 {5+shift+ON*agauss(0,1,1)*3 + agauss(0,on,1) + agauss(1,1,0)}"""


def test_draws_that_are_switched_off_are_nominal(explicit, ngspice):
    text, draws = explicit(SWITCHED)
    assert draws == ()
    assert ngspice(text, ["n1"]) == 6


def test_a_switch_that_may_change_keeps_its_draws(explicit):
    assert len(explicit(SWITCHED, settable=["on"])[1]) == 3
    assert len(explicit(SWITCHED, commands=["alterparam on=1"])[1]) == 3
    assert len(explicit(f"{SWITCHED}\n.subckt s a on=1\n.ends")[1]) == 3


def test_a_parameter_of_zero_sigmas_switches_a_draw_off(explicit, ngspice):
    text, (draw,) = explicit("v1 n1 0 {agauss(1,6,sigmas)}")
    values = [
        ngspice(at(f"{text}\n.param sigmas={s}", [draw], {draw.name: 1}), ["n1"]) for s in "03"
    ]
    assert values == [1, 3]


@pytest.mark.parametrize("text", ["x+off*y", "x/off", "off^2*x", "x*(off+1)", "off?y:x", "r a 0 x"])
def test_a_name_beside_a_zero_is_still_heard(text):
    assert "x" in heard_names(text, {"off"})


@pytest.mark.parametrize(
    ("deck", "script", "reason"),
    [
        ("v1 a 0 {agauss(0,1,1)}", ["repeat 9", "reset", "op", "end"], "a loop of its own"),
        (".param a={agauss(0,1,1)+a}\nv1 a 0 {a}", [], "nests more than"),
        (".subckt s a\nv1 a 0 {agauss(0,1,1)}\nx1 a s\n.ends\nx1 a s", [], "nest more than"),
        (
            "\n".join(f"v{i} a 0 {{aunif(0,1)}}" for i in range(MAX_DRAWS + 1)),
            [],
            "more than 2,000",
        ),
    ],
    ids=["loop", "circular", "recursive", "many"],
)
def test_draws_that_cannot_be_named_are_left_to_ngspice(explicit, caplog, deck, script, reason):
    assert explicit(deck, script) == (deck, ())
    assert reason in caplog.text


def test_a_clamp_is_no_draw(explicit):
    deck = "b1 a 0 v=limit(v(b),0,1)"
    assert explicit(deck) == (deck, ())
