"""Laws for the steps of a chain, each grown only as far as the result gains by it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from caffeine.products.fitting import Rows
from caffeine.products.form import Form, Product
from caffeine.products.laws import Grower
from caffeine.products.network import typical_slopes, value_of
from caffeine.products.robust import miss
from caffeine.products.tuning import tuned_together

STEP_BENDS, RESULT_BENDS, CORRECTING_BENDS = 5, 7, 2
ROUNDS = 8  # of growth, each time that a form has its turn
SHARE = 0.2  # of the whole miss, below which a form's part in it is left alone
PRECISE = 1.5e-3  # a whole miss that is not worth more nodes
CORRECTED = 0.9  # the share of its miss to which a correction must bring a result that is as found
PROGRESS = 0.99  # a form whose turn leaves more of its miss than this has no further turn
RESULT = -1  # the result's key, among those of the steps


class Cascade(NamedTuple):
    """`laws` gives some rows of a table of logarithms from earlier ones; `result` may use any."""

    laws: dict[int, Form]
    result: Form
    as_found: bool = True  # whether the result still has the exponents that it came with

    def filled(self, logs: np.ndarray) -> np.ndarray:
        """The table with each step as its law predicts it."""
        logs = logs.copy()
        for step in sorted(self.laws):
            logs[step] = value_of(self.laws[step], logs)
        return logs

    def predict(self, logs: np.ndarray) -> np.ndarray:
        return value_of(self.result, self.filled(logs))


class Builder:
    """The table's first `inputs` rows are given. `usable` lists the rows that each form may use."""

    def __init__(self, inputs: int, usable: Mapping[int, Sequence[int]], rows: Rows) -> None:
        self.inputs, self.usable, self.rows = inputs, usable, rows

    def built(self, start: Cascade, turns: int) -> Cascade:
        """The form that adds most to the miss grows by a bend, for up to so many turns."""
        forms, as_found, spent = {RESULT: start.result, **start.laws}, start.as_found, set[int]()
        for _ in range(turns):
            parts = self._parts(forms)
            least = SHARE * max(math.hypot(*parts.values()), PRECISE)
            if not (worth := [key for key in parts if parts[key] > least and key not in spent]):
                break
            key = max(worth, key=parts.__getitem__)
            before = self._miss(key, forms[key])
            bends = sum(len(term.brackets) for term in forms[key].terms)
            room = bends < (RESULT_BENDS if key == RESULT else STEP_BENDS)
            law = self._grower(key).grown(forms[key], room, before * least / parts[key], ROUNDS)
            if law.miss > PROGRESS * before:
                spent.add(key)
            if law.miss < before and (key != RESULT or not as_found or key not in spent):
                forms[key], as_found = law.form, as_found and key != RESULT
        laws = {key: forms[key] for key in sorted(self._parts(forms)) if key != RESULT}
        return Cascade(*tuned_together(laws, forms[RESULT], self.rows, as_found), as_found)

    def corrected(self, cascade: Cascade) -> Cascade:
        """With the result grown on the steps as they are predicted, to undo what they all miss."""
        logs, target = cascade.filled(self.rows.logs), self.rows.target
        before = miss(target - value_of(cascade.result, logs))
        grower = Grower(logs, target, [*range(self.inputs), *cascade.laws])
        law = grower.grown(cascade.result, CORRECTING_BENDS, PRECISE, ROUNDS)
        is_better = before > PRECISE and law.miss < (CORRECTED if cascade.as_found else 1) * before
        return Cascade(cascade.laws, law.form, False) if is_better else cascade

    def _parts(self, forms: dict[int, Form]) -> dict[int, float]:
        """What each form that is needed adds to the miss. A step with no law gets a power law."""
        slopes = typical_slopes(forms[RESULT], self.rows.logs)
        parts = {RESULT: self._miss(RESULT, forms[RESULT])}
        while (step := max(slopes.keys() - parts.keys(), default=0)) >= self.inputs:
            if step not in forms:
                enough = SHARE * PRECISE / (abs(slopes[step]) + 1e-9)
                forms[step] = self._grower(step).grown(Form("log", (Product(),)), 0, enough, 2).form
            parts[step] = abs(slopes[step]) * self._miss(step, forms[step])
            for column, slope in typical_slopes(forms[step], self.rows.logs).items():
                slopes[column] = math.hypot(slopes.get(column, 0), slope * slopes[step])
        return parts

    def _target(self, key: int) -> np.ndarray:
        return self.rows.target if key == RESULT else self.rows.logs[key]

    def _miss(self, key: int, form: Form) -> float:
        return miss(self._target(key) - value_of(form, self.rows.logs))

    def _grower(self, key: int) -> Grower:
        return Grower(self.rows.logs, self._target(key), self.usable[key])
