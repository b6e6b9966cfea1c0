import math
import pickle
import random

import numpy as np
import pytest

from caffeine.expression import evaluate
from caffeine.parsing import parse
from pipeline.errors import UserError
from pipeline.text.formula import MAX_DEPTH, MAX_LENGTH, Formula, plain_formula

VALUES = {"a": 2.0, "b": -3.0, "v(out)": 0.5, "lambda": 0.1, "vdd#branch": 4.0, "m": 7.0}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a^3", 8),
        ("a**3", 8),
        ("-a^2", -4),
        ("a^b^2", 512),
        ("1/2", 0.5),
        ("1meg + 1m", 1e6 + 1e-3),
        ("2m * m", 14e-3),
        ("10pF / 1µ", 1e-5),
        ("1e-3-a", -1.999),
        ("A \N{MINUS SIGN} B", 5),
        ("V(OUT) * lambda + vdd#branch", 4.05),
        ("log(exp(2)) + ln(1) + log10(1k) + db(-10)", 25),
        ("min(a, b, 0) + max(a, b) + abs(b)", 2),
        ("cos(2 * pi)", 1),
        ("b < 0 < a and not a > 5", 1),
        ("a if b > 0 else m", 7),
        ("(a / 1 > 0) + (a / 1 > 1) - (a / 1 > 5)", 2),
        ("1 / 0", math.inf),
        ("9^9^9^9", math.inf),
        ("b^0.5", math.nan),
    ],
)
def test_formulas_have_the_values_that_a_designer_expects(text, value):
    formula = pickle.loads(pickle.dumps(Formula(text, VALUES)))
    assert formula(VALUES) == pytest.approx(value, rel=1e-12, nan_ok=True)


def test_a_forward_current_may_be_called_if():
    assert Formula("2 * If", ["if"])({"if": 3.0}) == 6


def test_a_formula_knows_its_names_and_runs_over_arrays():
    formula = Formula("max(A, 2) * v(out) + a", VALUES)
    assert formula.names == ["a", "v(out)"]
    assert formula.over({"a": np.array([1.0, 3.0]), "v(out)": 2.0}).tolist() == [5, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lamda", "did you mean lambda"),
        ("sqr(a)", "did you mean sqrt"),
        ("2pi * a", r"write 2\*pi"),
        ("3lambda", r"write 3\*lambda"),
        ("__import__('os')", "no function"),
        ("a.real", "no name"),
        ("1e999", "not a number"),
        *[
            (text, "cannot read")
            for text in ("", "a +", "a # + b", "4k7", "a = 1", "[a]", "'a'", "min(a)", "1,5", "a\0")
        ],
        ("a" + " " * MAX_LENGTH, "at most 2,000 characters"),
        ("-" * (MAX_DEPTH + 1) + "a", "nest at most"),
        ("(" * 900 + "a" + ")" * 900, "cannot read"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        Formula(text, VALUES)


def test_a_formula_just_within_the_limits_works():
    assert Formula("+".join(["a"] * (MAX_DEPTH - 1)), VALUES)(VALUES) == 2 * (MAX_DEPTH - 1)


def test_random_arithmetic_agrees_with_python():
    draw = random.Random(0)

    def tree(depth):
        if not depth:
            return draw.choice(["a", "b", "m", "1.5", "2e-3"])
        shape = draw.choice(["{} + {}", "{} - {}", "{} * {}", "-({}) / m + {}", "max({}, {})"])
        return shape.format(tree(depth - 1), tree(draw.randrange(depth)))

    for text in (tree(4) for _ in range(200)):
        assert Formula(text, VALUES)(VALUES) == eval(text, {}, VALUES)


@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_number_or_a_message():
    draw = random.Random(1)
    common = ["a", "b", "0", "1k", "(", ")", "(a/b<0)", "sqrt(", "min(", *"+-*/^<>, "]
    rare = [" and ", " not ", " if ", " else ", "==", "v(out)", "e", "_0", *".#'\\[]{}:;!%@é²\n"]
    accepted = 0
    for _ in range(20_000):
        text = "".join(draw.choices(common * 3 + rare, k=draw.randint(1, 7)))
        try:
            formula = Formula(text, VALUES)
        except UserError:
            continue
        assert isinstance(formula(VALUES), float), text
        accepted += 1
    assert accepted > 500


@pytest.mark.parametrize(
    "text", ["10u*a", "2.2K/A^2 − 1meg*PI", "SQRT(a)*V(Out) + dB(w/l)", "max(a, 1m, ln(a))"]
)
def test_a_hand_equation_means_what_it_does_in_a_study(text):
    names, values = ["a", "v(out)", "W/L"], [3.0, 0.7, 12.0]
    expected = Formula(text, names)(dict(zip(map(str.lower, names), values, strict=True)))
    assert evaluate(parse(plain_formula(text, names), names), values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "margins"),
    [
        ("a > 1", [1]),
        ("0 < a <= 1.5 and b >= 2*a", [2, -0.5, -1]),
        ("a > 5 or (b > 1 and a < 3)", [1]),
        ("not a > 1", [-1]),
    ],
)
def test_a_condition_gives_a_margin_for_each_part(text, margins):
    assert Formula(text, ["a", "b"]).margins({"a": 2, "b": 3}) == margins
