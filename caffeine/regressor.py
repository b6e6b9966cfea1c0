"""The scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from caffeine import papers
from caffeine.engine.data import Problem
from caffeine.engine.objective import Objective
from caffeine.engine.search import Settings
from caffeine.engine.solve import MAX_EXPONENT
from caffeine.fitting.formula import tune_formula
from caffeine.fitting.stages import Findings, search
from caffeine.fitting.tuner import predict
from caffeine.fitting.verdict import Verdict, reach_verdict
from caffeine.model import Model, default_names
from caffeine.operators import OPERATOR_NAMES
from caffeine.options import PAPERS, check_options
from caffeine.parsing import parse
from caffeine.scale import Scale
from caffeine.tube import Tube

MAX_INPUTS = 5000
DEFAULT_FOLDS = 4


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
    loss : "auto" or "relative", which wild rows do not bend; "squared", "tube", or a `Tube`.
    scale : the `Scale` on which misses are measured. By default, the likeliest.
    folds : searches that each leave out a part of the rows. By default 4, or 0 for plain losses.
    search : "guided"; "constants", to tune `start` alone; the papers' "whigham", "ge" or "sux".
    grammar, introns, evolution : options of the papers' searches.

    Attributes
    ----------
    front_ : every model on the trade-off between size and error, simplest first.
    model_ : the one expected to do best on new rows; `predict` uses it.
    short_ : a short one, at the knee of the front.
    scale_ : the scale on which misses are measured.
    useful_ : whether an equation beats the constant on rows that did not shape it.
    wild_ : a mask of the training rows that `model_` treats as wild.
    committee_ : models that were each found without a part of the rows.
    interrupted_ : whether Ctrl-C ended the search.
    """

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
        loss: str | Tube = "auto",
        scale: Scale | None = None,
        folds: int | None = None,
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
        self.scale = scale
        self.folds = folds
        self.search = search
        self.grammar = grammar
        self.introns = introns
        self.evolution = evolution

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for equations. A row of weight 2 counts as two rows."""
        check_options(self.get_params(deep=False))
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = _checked_weights(sample_weight, len(X))
        problem = self._problem(X, np.asarray(y, float), weights)
        verdict, self.interrupted_ = self._verdict(problem, self._settings(problem))
        self.front_, self.model_, self.short_ = verdict.front, verdict.best, verdict.short
        self.scale_, self.useful_, self.committee_ = (
            verdict.scale,
            verdict.useful,
            verdict.committee,
        )
        self.wild_, self._misses = verdict.wild & (weights > 0), verdict.misses
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def expected_misses(self, model: Model | None = None) -> np.ndarray:
        """A sample of the misses to expect on new rows, of `model_` or another of `front_`.

        They are in the terms of `scale_.misses`, one for each training row, with the largest at
        the row that the model fits worst. A row that was left out has NaN.
        """
        check_is_fitted(self)
        if (model := model or self.model_) not in self._misses:
            raise ValueError("expected_misses needs a model of front_")
        return self._misses[model].copy()

    def disagreement(self, X: Any) -> np.ndarray:
        """For each row, the standard deviation on `scale_` among `model_` and `committee_`."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        votes = [predict(model.expression, rows) for model in (self.model_, *self.committee_)]
        return np.std(self.scale_.forward(votes), axis=0)

    def _verdict(self, problem: Problem, settings: Settings) -> tuple[Verdict, bool]:
        """And whether the search was interrupted."""
        if self.search in PAPERS:
            options = self.search, self.grammar, self.introns, self.evolution
            findings = Findings(Objective(problem), papers.search(problem, settings, *options))
        elif self.grammar != "canonical" or self.introns or self.evolution is not None:
            raise ValueError("grammar, introns and evolution belong to the papers' searches")
        elif self.search == "guided":
            findings = search(problem, settings)
        elif settings.start is None or settings.tube:
            raise ValueError("search='constants' needs an equation as start, and takes no tube")
        else:
            return tune_formula(problem, settings.start, settings), False
        return reach_verdict(findings, settings), findings.outcome.interrupted

    def _problem(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Problem:
        if X.shape[1] > MAX_INPUTS:
            raise ValueError(f"{X.shape[1]} inputs are more than the limit of {MAX_INPUTS}")
        names = tuple(getattr(self, "feature_names_in_", default_names(X.shape[1])))
        return Problem.of_rows(X, y, weights, names, self.bounds or {})

    def _loss(self) -> str:
        loss = "tube" if isinstance(self.loss, Tube) else self.loss
        if self.search in PAPERS and (loss == "relative" or self.folds):
            raise ValueError("the papers' searches have no relative loss, and no folds")
        loss = "squared" if self.search in PAPERS and loss == "auto" else loss
        if (
            self.scale is not None
            and loss != "auto"
            and self.scale.relative != (loss == "relative")
        ):
            raise ValueError(f"the {loss} loss cannot be measured on the {self.scale.kind} scale")
        return loss

    def _settings(self, problem: Problem) -> Settings:
        for name in self.operators if self.operators is not None else ():
            if name not in OPERATOR_NAMES:
                raise ValueError(f"no operator {name!r}: choose from {', '.join(OPERATOR_NAMES)}")
        exponents = None
        if self.exponents is not None:
            exponents = tuple(sorted({float(exponent) for exponent in self.exponents} - {0.0}))
            if not exponents or not all(abs(exponent) <= MAX_EXPONENT for exponent in exponents):
                raise ValueError(f"exponents needs some besides 0, each within +-{MAX_EXPONENT:g}")
        loss = self._loss()
        usual_folds = DEFAULT_FOLDS if loss in ("auto", "relative") else 0
        return Settings(
            max_size=self.max_size,
            max_terms=self.max_terms,
            max_depth=self.max_depth,
            operators=None if self.operators is None else tuple(self.operators),
            exponents=exponents,
            start=None if self.start is None else parse(self.start, problem.names),
            loss=loss,
            scale=self.scale,
            folds=usual_folds if self.folds is None else int(self.folds),
            tube=self.loss if isinstance(self.loss, Tube) else Tube() if loss == "tube" else None,
            effort=self.effort,
            max_time=self.max_time,
            jobs=effective_n_jobs(self.n_jobs),
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )


def _checked_weights(given: Any, rows: int) -> np.ndarray:
    if given is None or isinstance(given, Real):
        given = np.full(rows, 1.0 if given is None else given)
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight needs one weight for each of the {rows} rows")
    if weights.min() < 0:
        raise ValueError("a sample weight is negative")
    if not weights.any():
        raise ValueError("every sample weight is zero")
    return weights
