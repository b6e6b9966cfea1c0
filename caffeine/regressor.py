"""The scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from caffeine.engine.data import Problem
from caffeine.engine.finish import finish
from caffeine.engine.search import Outcome, Settings
from caffeine.engine.solve import MAX_EXPONENT
from caffeine.model import default_names
from caffeine.operators import OPERATOR_NAMES
from caffeine.parsing import parse
from caffeine.tube import Tube

MAX_SIZE = 1000
MAX_INPUTS = 5000


class CaffeineRegressor(RegressorMixin, BaseEstimator):
    """Symbolic regression in canonical form.

    Parameters
    ----------
    max_size : the most nodes that an equation may have, as SymPy counts them.
    max_time : seconds to search for, once compiled. By default, a repeatable amount of work.
    effort : multiplies the default budget of work.
    n_jobs : threads; -1 for all cores. The front does not depend on it.
    random_state : the seed.
    operators : names from `caffeine.operators.OPERATOR_NAMES`.
    exponents : those that inputs may take. By default they are tuned freely.
    max_terms : the most terms in any sum, besides its offset.
    max_depth : how deep operators may nest.
    start : an equation of your own to start from, as text.
    bounds : input name -> (low, high), to widen the box over which models are proved finite.
    loss : "squared", "tube", or a `Tube`.
    search : "guided", or the papers' "whigham", "ge" or "sux".
    grammar, introns, evolution : options of the papers' searches.

    Attributes
    ----------
    front_ : every model on the trade-off between size and error, simplest first.
    model_ : the one expected to do best on new rows; `predict` uses it.
    short_ : a short one, at the knee of the front.
    interrupted_ : whether Ctrl-C ended the search.
    """

    _parameter_constraints: ClassVar = {
        "max_size": [Interval(Integral, 1, MAX_SIZE, closed="both")],
        "max_time": [Interval(Real, 0, None, closed="neither"), None],
        "effort": [Interval(Real, 0, None, closed="neither")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "operators": ["array-like", None],
        "exponents": ["array-like", None],
        "max_terms": [Interval(Integral, 1, MAX_SIZE, closed="both"), None],
        "max_depth": [Interval(Integral, 0, 12, closed="both"), None],
        "start": [str, None],
        "bounds": [Mapping, None],
        "loss": [StrOptions({"squared", "tube"}), Tube],
        "search": [StrOptions({"guided", "whigham", "ge", "sux"})],
        "grammar": [str],
        "introns": ["boolean"],
    }

    def __init__(
        self,
        *,
        max_size: int = 120,
        max_time: float | None = None,
        effort: float = 1.0,
        n_jobs: int | None = 1,
        random_state: Any = 0,
        operators: Sequence[str] | None = None,
        exponents: Sequence[float] | None = None,
        max_terms: int | None = None,
        max_depth: int | None = None,
        start: str | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        loss: str | Tube = "squared",
        search: str = "guided",
        grammar: str = "canonical",
        introns: bool = False,
        evolution: Any = None,
    ) -> None:
        self.max_size = max_size
        self.max_time = max_time
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.operators = operators
        self.exponents = exponents
        self.max_terms = max_terms
        self.max_depth = max_depth
        self.start = start
        self.bounds = bounds
        self.loss = loss
        self.search = search
        self.grammar = grammar
        self.introns = introns
        self.evolution = evolution

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for equations. A row of weight 2 counts as two rows."""
        self._validate_params()
        problem = self._problem(X, y, sample_weight)
        settings = self._settings(problem)
        outcome = self._search(problem, settings)
        self.front_, self.model_, self.short_ = finish(problem, outcome, settings)
        self.interrupted_ = outcome.interrupted
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def _search(self, problem: Problem, settings: Settings) -> Outcome:
        if self.search != "guided":
            from caffeine.papers import search

            options = self.search, self.grammar, self.introns, self.evolution
            return search(problem, settings, *options)
        if self.grammar != "canonical" or self.introns or self.evolution is not None:
            raise ValueError("grammar, introns and evolution belong to the papers' searches")
        from caffeine.guided.search import search as guided_search

        return guided_search(problem, settings)

    def _problem(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        if X.shape[1] > MAX_INPUTS:
            raise ValueError(f"{X.shape[1]} inputs are more than the limit of {MAX_INPUTS}")
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if not weights.any():
            raise ValueError("every sample weight is zero")
        names = tuple(getattr(self, "feature_names_in_", default_names(X.shape[1])))
        return Problem.of_rows(X, np.asarray(y, float), weights, names, self.bounds or {})

    def _settings(self, problem: Problem) -> Settings:
        for name in self.operators if self.operators is not None else ():
            if name not in OPERATOR_NAMES:
                raise ValueError(f"no operator {name!r}: choose from {', '.join(OPERATOR_NAMES)}")
        exponents = None
        if self.exponents is not None:
            exponents = tuple(sorted({float(exponent) for exponent in self.exponents} - {0.0}))
            if not exponents or not all(abs(exponent) <= MAX_EXPONENT for exponent in exponents):
                raise ValueError(f"exponents needs some besides 0, each within +-{MAX_EXPONENT:g}")
        tubes = {"squared": None, "tube": Tube()}
        return Settings(
            max_size=self.max_size,
            max_terms=self.max_terms,
            max_depth=self.max_depth,
            operators=None if self.operators is None else tuple(self.operators),
            exponents=exponents,
            start=None if self.start is None else parse(self.start, problem.names),
            tube=self.loss if isinstance(self.loss, Tube) else tubes[self.loss],
            effort=self.effort,
            max_time=self.max_time,
            jobs=effective_n_jobs(self.n_jobs),
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )
