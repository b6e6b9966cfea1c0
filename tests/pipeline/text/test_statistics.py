import pytest

from pipeline.errors import UserError
from pipeline.text.statistics import StatisticalFormula

KNOWN = ["vos", "gain", "v(out)", "mean"]


def test_a_statistic_is_a_name_however_it_is_spaced():
    formula = StatisticalFormula("abs(Mean( vos )) + 3*sigma (V(out) - 1) + mean", KNOWN)
    assert formula.names == ["mean(vos)", "sigma(v(out)-1)", "mean"]
    assert formula({"mean(vos)": -1, "sigma(v(out)-1)": 2, "mean": 10}) == 17
    assert [(s.kind, s.of.names) for s in formula.statistics] == [
        ("mean", ["vos"]),
        ("sigma", ["v(out)"]),
    ]


def test_inner_statistics_come_first():
    formula = StatisticalFormula("highest(3*sigma(vos))", KNOWN)
    assert [s.name for s in formula.every_statistic()] == ["sigma(vos)", "highest(3*sigma(vos))"]


def test_an_output_named_like_a_statistic_is_that_output():
    assert StatisticalFormula("sigma(vos)", ["sigma(vos)"]).statistics == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sigma(vso)", "did you mean vos"),
        ("sigma(vos", "never closed"),
        ("sigma(3)", "needs a quantity"),
        ("sigma(vos>1)", "needs a quantity"),
        ("sigma(lowest(vos))", "may stand inside"),
        ("lowest(highest(vos))", "may stand inside"),
        ("lowest(" * 200 + "vos" + ")" * 200, "may stand inside"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(UserError, match=message):
        StatisticalFormula(text, KNOWN)
