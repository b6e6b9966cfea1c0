import numpy as np
import pytest

from caffeine.engine.data import Problem
from caffeine.expression import Call, Input, Power, Sum, Term
from caffeine.operators import OPERATORS

# Positive, tiny, negative, from zero, and across zero.
RANGES = np.array([(0.5, 2.0), (1e-6, 4e-6), (-3.0, -1.0), (0.0, 2.0), (-1.0, 1.0)])
SCALES = np.array([1.0, 2e-6, 2.0, 1.0, 1.0])
NAMES = ("a", "b", "c", "d", "e")


@pytest.fixture(scope="session")
def mixed_problem():
    rng = np.random.default_rng(0)
    X = rng.uniform(*RANGES.T, (64, len(RANGES)))
    y = 3 + X[:, 0] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4] ** 2
    return Problem.of_rows(X, y, np.ones(64), NAMES, dict(zip(NAMES, RANGES, strict=True)))


@pytest.fixture(scope="session")
def random_expression():
    """Seed -> an expression on `mixed_problem`'s inputs, with any operator, defined or not."""

    def total(rng, depth):
        offset = [Term(rng.uniform(-1, 6))] if rng.random() < 0.7 else []
        return Sum((*offset, *(term(rng, depth) for _ in range(rng.integers(1, 3)))))

    def term(rng, depth):
        factors = [factor(rng, depth) for _ in range(rng.integers(1, 3))]
        scale = np.prod([SCALES[f.index] ** f.exponent for f in factors if isinstance(f, Input)])
        return Term(float(rng.normal() / scale), tuple(factors))

    def factor(rng, depth):
        exponent = float(rng.choice([1, 1, 2, -1, 0.5, -1.3, 3]))
        if depth == 0 or rng.random() < 0.55:
            index = int(rng.integers(5))
            return Input(index, exponent, index == 2 and exponent % 1 != 0)
        if rng.random() < 0.4:
            return Power(total(rng, depth - 1), exponent)
        name = str(rng.choice(list(OPERATORS)))
        return Call(name, tuple(total(rng, depth - 1) for _ in range(OPERATORS[name].arity)))

    return lambda seed: total(np.random.default_rng(seed), 2)
