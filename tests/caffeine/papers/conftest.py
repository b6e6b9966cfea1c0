import numpy as np
import pytest

from caffeine import CaffeineRegressor
from caffeine.papers import Evolution
from caffeine.papers.fitness import Criterion
from caffeine.papers.plan import make_plan
from caffeine.papers.population import Population


@pytest.fixture
def rows():
    """Five inputs: x3 is always negative, and x4 crosses zero."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0.5, 3, (60, 5)) * [1, 1, 1, -1, 1] - [0, 0, 0, 0, 1.5]
    return X, X[:, 0] / X[:, 1] + np.log(X[:, 2] - X[:, 3]) + X[:, 4] + rng.normal(0, 0.05, 60)


@pytest.fixture
def found(rows):
    """Makes a first generation from the regressor's options."""

    def make(search, grammar="canonical", introns=False, evolution=None, **options):
        regressor = CaffeineRegressor(**options)
        problem = regressor._problem(*rows, np.ones(len(rows[1])))
        settings = regressor._settings(problem)
        evolution = evolution or Evolution(population=40, max_bases=4)
        plan = make_plan(problem, settings, search, grammar, introns, evolution)
        criterion = Criterion(evolution.linear_weights, 0.0, 1.0)
        population = Population(plan, criterion, np.random.default_rng(1))
        population.found()
        return population

    return make
