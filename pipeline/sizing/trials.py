"""Simulated designs, with how far each validity check is from failing.

A dataset records only the first check that a sample failed. Sizing simulates a copy of the study
whose checks are outputs, so that it learns where they lie and can design right up to them.
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.study.study import Check, Result, Study
from pipeline.text.formula import Formula
from pipeline.verification.specs import Spec, inequalities, value_of


class Trial(NamedTuple):
    values: dict[str, float]  # inputs, outputs and checks' margins, as far as known; lower case
    passed: frozenset[str]  # the margins that are known to be positive
    fault: str  # why the design is not valid; empty if it is
    gaps: dict[str, str]  # why an output is missing
    source: str = "sizing"  # or the dataset's "train" or "test"


class Probe:
    """`study` has the checks as outputs; `margins` names the inequalities among them."""

    def __init__(self, study: Study, outputs: Sequence[str], timeout: float | None = None) -> None:
        self._checks = study.checks
        self._parts = [
            {f"margin {i} {j}": spec for j, spec in enumerate(_inequalities(check))}
            for i, check in enumerate(study.checks)
        ]
        self.margins = {name: spec for parts in self._parts for name, spec in parts.items()}
        self._outputs = {f"output {name}": name for name in map(str.lower, outputs)}
        formulas = {key: Formula(name, [name]) for key, name in self._outputs.items()}
        formulas |= {name: spec.margin for name, spec in self.margins.items()}
        formulas |= {f"check {i}": check.condition for i, check in enumerate(study.checks)}
        self.study = replace(
            study,
            checks=(),
            timeout=timeout or study.timeout,
            formulas=study.formulas | formulas,
            outputs=dict.fromkeys(formulas, ""),
        )

    def trial(self, point: Mapping[str, float], result: Result) -> Trial:
        """From a result of `self.study`."""
        found, names = result.outputs, self._outputs | {name: name for name in self.margins}
        values = dict(point) | {name: found[key] for key, name in names.items() if key in found}
        gaps = {
            name: result.failures[key].reason.removeprefix(f"needs {name}: ")
            for key, name in self._outputs.items()
            if key in result.failures
        }
        failed = [
            f"check {check.name} ({check.condition.text}) failed"
            for i, check in enumerate(self._checks)
            if not found.get(f"check {i}")
        ]
        fault = result.failure.reason if result.failure else "; ".join(failed)
        return Trial(values, frozenset(), fault, gaps)

    def recorded(self, point: Mapping[str, float], result: Result) -> Trial:
        """From a row of the dataset. Checks run in order, so those before a failure passed."""
        values = {name.lower(): value for name, value in {**point, **result.outputs}.items()}
        if not result.failure:
            return Trial(values, frozenset(self.margins), "", {})
        passed: set[str] = set()
        for check, parts in zip(self._checks, self._parts, strict=True):
            if (seen := _values_in(result.reason, check)) is not None:
                values |= {name: value_of(spec.margin, seen) for name, spec in parts.items()}
                return Trial(values, frozenset(passed), result.reason, {})
            passed.update(parts)
        return Trial(values, frozenset(), result.reason, {})


def _inequalities(check: Check) -> list[Spec]:
    """No parts for a check with `or`, say, which can only be seen to pass or fail."""
    with contextlib.suppress(UserError):
        return inequalities(check.condition.text, check.condition.names)
    return []


def _values_in(reason: str, check: Check) -> dict[str, float] | None:
    """The values that a failure of this check quotes; None if it is of something else."""
    opening = f"check {check.name} ({check.condition.text}) failed: "
    if not reason.startswith(opening):
        return None
    pairs = [pair.rpartition(" = ") for pair in reason.removeprefix(opening).split(", ")]
    return {name: float(value) for name, _, value in pairs if name}
