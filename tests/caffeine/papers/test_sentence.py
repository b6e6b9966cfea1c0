"""A sentence's tree has the value that Python gives its text."""

import numpy as np
import pytest

from caffeine.engine.packing import unpack
from caffeine.engine.tree import NODE, new_trees
from caffeine.expression import evaluate
from caffeine.operators import OPERATORS
from caffeine.papers.bnf import TERMINALS
from caffeine.papers.genes import CAPACITY
from caffeine.papers.sentence import new_stacks, translate
from caffeine.papers.symbols import NUMBER, RULE, VARIABLE, Symbol

STACKS = new_stacks()
COLUMNS = np.array([[0.5, 1.5, 2.5], [2.0, 0.7, 1.1]])
WORDS = TERMINALS | {"x": Symbol(VARIABLE, 0, 1.0), "y": Symbol(VARIABLE, 1, 1.0)}
PYTHON = {name: operator.numeric for name, operator in OPERATORS.items()} | {
    "x": COLUMNS[0],
    "y": COLUMNS[1],
    "sqrt": np.sqrt,
    "inv": lambda a: 1 / np.float64(a),
    "sub": np.subtract,
    "div": np.divide,
    "n": np.float64,
}
FORMS = ["E + E", "E - E", "E * E", "E / E", "E ** E", "- E", "+ E", "( E )", "( E )"]
FORMS += ["sqrt ( E )", "inv ( E )", "log10 ( E )", "max ( E , E )", "sub ( E , E )"]
FORMS += ["div ( E , E )", "lte ( E , E , E , E )"]


def value_of(words):
    symbols = [Symbol(RULE), *(WORDS.get(w) or Symbol(NUMBER, 0, float(w)) for w in words)]
    derivation = np.array([(k, 0, 0, 1, i, v, 0, 0) for k, i, v in symbols], NODE)
    derivation["length"][0] = len(derivation)
    tree = new_trees(CAPACITY)
    tree["length"][0] = 0
    translate(tree, derivation, STACKS, 10.0)
    with np.errstate(all="ignore"):
        return evaluate(unpack(tree, np.ones(2)), COLUMNS) if tree["length"][0] else None


def random_sentence(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return [str(rng.choice(["x", "y", "x", "y", "2", "10", "1", "0.3"]))]
    form = rng.choice(FORMS).split()
    return [
        w for word in form for w in (random_sentence(rng, depth - 1) if word == "E" else [word])
    ]


def test_random_sentences_have_pythons_values():
    rng, compared = np.random.default_rng(0), 0
    for _ in range(1500):
        words = random_sentence(rng, 3)
        text = " ".join(f"n({word})" if word[0].isdigit() else word for word in words)
        try:
            with np.errstate(all="raise"):
                expected = eval(text, dict(PYTHON))
        except FloatingPointError:
            continue
        if "lte" not in words or "**" not in words:
            np.testing.assert_allclose(value_of(words), expected, 1e-8, 1e-9, err_msg=text)
            compared += 1
    assert compared > 800


@pytest.mark.parametrize(
    "text", ["", "x y", "x +", "( x", "x )", "max ( x )", "sin ( x , y )", "x , y", "* x", "( )"]
)
def test_what_is_no_equation_has_no_tree(text):
    assert value_of(text.split()) is None


def test_jumbled_symbols_never_break_the_translation():
    rng, words = np.random.default_rng(0), [*"xy2()()+-*/^,", "max", "sin"]
    values = [value_of(rng.choice(words, rng.integers(1, 9))) for _ in range(3000)]
    assert 50 < sum(value is not None for value in values) < 1000


@pytest.mark.parametrize("text", ["x * log ( - y ) ^ 0", "x + 0 * sqrt ( - y )"])
def test_an_intron_is_not_evaluated(text):
    np.testing.assert_array_equal(value_of(text.split()), COLUMNS[0])
