import numpy as np
import pytest

from pipeline.sizing.surrogate import corrected
from pipeline.sizing.validity import margin_surrogate

X, NEW = np.random.default_rng(0).random((2, 80, 4))


def truth(X):
    return np.exp(4 * X[:, 0] - 3 * X[:, 1] * X[:, 2])


def learnt(equation):
    return corrected(equation, X, truth(X)).learn(X, truth(X), np.ones(len(X)))


def test_an_exact_equation_is_trusted_and_left_as_it_is():
    surrogate = learnt(truth)
    assert surrogate.trust == pytest.approx(1)
    assert surrogate.predict(NEW)[0] == pytest.approx(truth(NEW), rel=1e-6)


@pytest.mark.parametrize("equation", [lambda X: np.sin(40 * X[:, 3]), lambda X: X[:, 0] * np.nan])
def test_a_wrong_equation_does_no_harm(equation):
    assert learnt(equation).predict(NEW)[0] == pytest.approx(truth(NEW), rel=0.05)


def test_doubt_vanishes_at_simulated_designs():
    surrogate = learnt(lambda X: 1 + X[:, 0])
    values, doubts = surrogate.predict(X)
    assert values == pytest.approx(truth(X), rel=1e-3)
    assert (doubts < 1e-3 * values).all()
    assert np.median(doubts) < 0.5 * np.median(surrogate.predict(NEW)[1])


def test_a_margin_is_learnt_from_failures_and_bare_passes():
    def margin(X):
        return 0.3 + 0.2 * X[:, 1] - 0.6 * X[:, 0]

    failed = margin(X) < 0
    surrogate = margin_surrogate(X[failed], margin(X)[failed], X[~failed])
    assert surrogate.predict(NEW)[0] == pytest.approx(margin(NEW), abs=0.02)
