"""Models as text, as SymPy and as stored data."""

import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from caffeine import ExtrapolationWarning, Model, relative_error
from caffeine.expression import Input, Sum, Term, evaluate, multiplied_out
from caffeine.parsing import parse
from caffeine.printing import to_text


def model_of(text, names=("a", "b")):
    return Model(parse(text, names), names, ((0.0, 10.0),) * len(names), 0.0, 0.0, 0.0)


@pytest.fixture(scope="module")
def models(random_expression, mixed_problem):
    bounds = tuple(map(tuple, mixed_problem.bounds.tolist()))
    drawn = (Model(random_expression(s), mixed_problem.names, bounds, 0, 0, 0) for s in range(250))
    return [m for m in drawn if np.abs(m.predict(mixed_problem.X)).max() < 1e3]


def test_text_and_sympy_evaluate_to_predict(models, mixed_problem):
    assert len(models) > 80
    rows = mixed_problem.X[:4]
    for model in models:
        function = sympy.lambdify(sympy.symbols(model.inputs), model.sympy(), "math")
        for row, expected in zip(rows.tolist(), model.predict(rows), strict=True):
            scope = {**vars(math), **dict(zip(model.inputs, row, strict=True))}
            try:
                values = eval(str(model), scope), function(*row)
            except (OverflowError, ValueError, TypeError):  # NumPy goes on with inf or nan.
                continue
            assert values == pytest.approx((expected, expected), rel=1e-7, abs=1e-9)


def test_models_survive_json(models):
    for model in models:
        assert Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model


@pytest.mark.filterwarnings("ignore:invalid value")
def test_multiplying_out_keeps_the_value(models, mixed_problem):
    for model in models:
        value = evaluate(multiplied_out(model.expression), mixed_problem.X.T)
        np.testing.assert_allclose(value, model.predict(mixed_problem.X), rtol=1e-6, atol=1e-6)


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["exp", "a"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["weight", "factors", "input", "exponent", "operator", "base"]), inner
        )
    ),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(list(model_of("a").to_dict())), JSON)
def test_a_damaged_model_is_refused_or_works(key, value):
    try:
        model = Model.from_dict({**model_of("a").to_dict(), key: value})
    except ValueError as error:
        assert str(error).startswith("malformed model")
    else:
        assert str(model)


def test_a_stored_model_may_not_nest_without_end():
    expression = []
    for _ in range(500):
        expression = [{"weight": 1, "factors": [{"base": expression, "exponent": 1}]}]
    with pytest.raises(ValueError, match="nests deeper"):
        Model.from_dict({**model_of("a").to_dict(), "expression": expression})


def test_columns_are_matched_by_name():
    model = model_of("a - 2*b")
    assert model.predict(pd.DataFrame({"b": [1], "other": ["x"], "a": [5]})) == [3]
    assert model.predict({"a": 5, "b": [1, 2]}).tolist() == [3, 1]
    with pytest.raises(ValueError, match="'b'"):
        model.predict(pd.DataFrame({"a": [5], "c": [1]}))


def test_extrapolation_names_the_input():
    with pytest.warns(ExtrapolationWarning, match="b is outside .* 0 to 10, in 1 row"):
        model_of("a*b").predict([[1, 2], [1, 11]])


def test_a_name_that_is_a_formula_keeps_its_brackets():
    model = model_of("2/W/L^2 + v(out)^2", ("W/L", "v(out)"))
    assert model.predict([[2, 3]]) == [9.5]
    assert "(W/L)" in str(model)


@pytest.mark.parametrize(
    "text",
    [
        "20*log10(a)",
        "a/(2*pi*b)",
        "90 - 180/pi*atan(a)",
        "4*pi*a",
        "3.1416*a",
        "1/pi",
        "1/(2*pi*a*b)",
        "sqrt(a)/b",
    ],
)
def test_decibels_and_pi_print_as_they_are_written(text):
    assert str(model_of(text)) == text


@pytest.mark.parametrize(
    ("a", "b", "shown"),
    [(0.7, -0.7, "3*(a/b)**0.7"), (-0.5, -0.5, "3/sqrt(a*b)"), (2, -2, "3*a**2/b**2")],
)
def test_inputs_under_one_fractional_power_are_shown_together(a, b, shown):
    assert to_text(Sum((Term(3.0, (Input(0, a), Input(1, b))),)), "ab") == shown


def test_an_input_named_pi_is_not_mistaken_for_the_number():
    assert str(model_of(f"{math.pi}*pi", ("pi",))) == "3.14159265358979*pi"


def test_a_hand_equation_has_the_functions_of_a_study():
    assert model_of("db(a - b) + max(a, 1, b)").predict([[0, 10]]) == [30]


def test_a_non_finite_prediction_misses_by_one_range():
    assert relative_error([0, 0], [np.nan, 0], 7) == pytest.approx(math.sqrt(0.5))


def test_a_model_needs_neither_numba_nor_scikit_learn():
    code = (
        "import sys, caffeine;"
        f"print(caffeine.Model.from_dict({model_of('a*b').to_dict()}).predict([[2, 3]]),"
        "{'numba', 'sklearn', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[6.] set()\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a +", "cannot read"),
        ("a*q", "'q', which is not an input"),
        ("open(a)", "'open'"),
        ("a.real", "only numbers"),
        ("a*10**10**10", "not finite"),
        ("a/0", "not finite"),
        ("a+" * 2000 + "a", "longer than"),
        ("-" * 500 + "a", "deeper than|cannot read"),
    ],
)
def test_a_bad_hand_equation_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text, ["a"])


TOKENS = ["a", "b", "2", "0", ".5", "1e400", "+", "-", "*", "/", "^", "(", ")", ",", "log(", "max("]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=9).map(" ".join) | st.text(max_size=9))
def test_any_text_is_parsed_or_refused(text):
    try:
        model = model_of(text)
    except ValueError as error:
        assert "equation" in str(error)
    else:
        assert model.predict([[1.5, 2.5]]).shape == (1,)
