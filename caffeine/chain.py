"""A model in named steps: each is an equation over the inputs and the steps before it."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from caffeine.expression import (
    Call,
    Factor,
    Input,
    Power,
    Sum,
    Term,
    from_data,
    inputs_in,
    to_data,
)
from caffeine.model import Model
from caffeine.operators import OPERATORS
from caffeine.printing import to_text

Interval = tuple[float, float]

# Over a box, these take their extremes at its corners.
_MONOTONE = {"exp", "exp2", "exp10", "log", "log10", "tanh", "sinh", "atan", "max", "min"}


class Step(NamedTuple):
    """`expression` numbers the chain's inputs first, and then its steps."""

    name: str
    unit: str
    expression: Sum


@dataclass(frozen=True, repr=False)
class Chain(Model):
    """A `Model` whose `expression` is `result` with every step written out."""

    steps: tuple[Step, ...]
    result: Sum

    @classmethod
    def of(
        cls,
        inputs: Sequence[str],
        bounds: Sequence[Interval],
        steps: Sequence[Step],
        last: Model,
    ) -> Chain:
        """`last`, whose inputs are named among `inputs` and `steps`, over `inputs` alone.

        The steps that it does not need are left out, and its figures are kept.
        """
        names = [*inputs, *(step.name for step in steps)]
        places = {i: names.index(last.inputs[i]) for i in inputs_in(last.expression)}
        result = _renumbered(last.expression, places)
        needed = set(inputs_in(result))
        for index, step in reversed(list(enumerate(steps, len(inputs)))):
            needed.update(inputs_in(step.expression) if index in needed else ())
        kept = sorted(needed | set(range(len(inputs))))
        places = {old: new for new, old in enumerate(kept)}
        used = tuple(
            step._replace(expression=_renumbered(step.expression, places))
            for index, step in enumerate(steps, len(inputs))
            if index in needed
        )
        result = _renumbered(result, places)
        written_out: dict[int, Sum] = {}
        for index, step in enumerate(used, len(inputs)):
            written_out[index] = _substituted(step.expression, written_out)
        figures = last.complexity, last.train_error, last.estimated_error
        whole = _substituted(result, written_out)
        return cls(whole, tuple(inputs), tuple(bounds), *figures, used, result)

    @property
    def names(self) -> tuple[str, ...]:
        """What the expressions of `steps` and `result` number."""
        return (*self.inputs, *(step.name for step in self.steps))

    @property
    def parts(self) -> tuple[Sum, ...]:
        return (*(step.expression for step in self.steps), self.result)

    def enclosure(self) -> Interval:
        """Limits on the value wherever the inputs are within bounds: if finite, a proof of that."""
        box = list(self.bounds)
        with np.errstate(all="ignore"):
            for step in self.steps:
                box.append(enclose(step.expression, box))
            return enclose(self.result, box)

    def to_dict(self) -> dict[str, Any]:
        """That of a `Model`, which can read it too, with the steps and the result added."""
        steps = [s._asdict() | {"expression": to_data(s.expression)} for s in self.steps]
        return super().to_dict() | {"steps": steps, "result": to_data(self.result)}

    @classmethod
    def from_dict(cls, data: Any) -> Chain:
        whole = Model.from_dict(data)
        names, steps = list(whole.inputs), []
        try:
            for step in data["steps"]:
                name, unit = step["name"], step["unit"]
                if not (isinstance(name, str) and isinstance(unit, str)) or name in names:
                    raise ValueError("each step needs a unit and a name of its own")
                steps.append(Step(name, unit, from_data(step["expression"], len(names))))
                names.append(name)
            result = from_data(data["result"], len(names))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"malformed chain: {error}") from None
        return cls(**vars(whole), steps=tuple(steps), result=result)

    def __str__(self) -> str:
        """A line `name = ...` for each step, and then the result's right-hand side."""
        lines = [f"{step.name} = {to_text(step.expression, self.names)}" for step in self.steps]
        return "\n".join([*lines, to_text(self.result, self.names)])


def read_model(data: Any) -> Model:
    """The `Model` or the `Chain` whose `to_dict` gave this."""
    return (Chain if isinstance(data, Mapping) and "steps" in data else Model).from_dict(data)


def _renumbered(expression: Sum, places: Mapping[int, int]) -> Sum:
    return _substituted(expression, {old: _alone(Input(new)) for old, new in places.items()})


def _alone(factor: Factor) -> Sum:
    return Sum((Term(1.0, (factor,)),))


def _substituted(expression: Sum, values: Mapping[int, Sum]) -> Sum:
    def swap(factor: Factor) -> Factor:
        if isinstance(factor, Power):
            return replace(factor, base=_substituted(factor.base, values))
        if isinstance(factor, Call):
            return Call(factor.operator, tuple(_substituted(a, values) for a in factor.arguments))
        match values.get(factor.index):
            case None:
                return factor
            case Sum((Term(1, (Input(index, 1, False),)),)):
                return replace(factor, index=index)
        value = values[factor.index]
        if factor.negated:
            value = Sum(tuple(Term(-term.weight, term.factors) for term in value.terms))
        return Power(value, factor.exponent)

    return Sum(tuple(Term(t.weight, tuple(map(swap, t.factors))) for t in expression.terms))


def enclose(node: Sum | Term | Factor, box: Sequence[Interval]) -> Interval:
    """Interval arithmetic. NaN where the value may be undefined, or is beyond these rules."""
    match node:
        case Sum(terms):
            low, high = np.sum([(0, 0), *(enclose(term, box) for term in terms)], axis=0)
            return float(low), float(high)
        case Term(weight, factors):
            interval = weight, weight
            for factor in factors:
                interval = _at_corners(np.multiply, interval, enclose(factor, box))
            return interval
        case Input(index, exponent, negated):
            low, high = box[index]
            return _power((-high, -low) if negated else (low, high), exponent)
        case Power(base, exponent):
            return _power(enclose(base, box), exponent)
        case Call(operator, arguments) if operator in _MONOTONE:
            return _at_corners(OPERATORS[operator].numeric, *(enclose(a, box) for a in arguments))
    return np.nan, np.nan


def _power(base: Interval, exponent: float) -> Interval:
    points = [*base, 0.0] if base[0] < 0 < base[1] else base
    return _extremes(np.power(points, exponent))


def _at_corners(function: Any, *intervals: Interval) -> Interval:
    return _extremes([function(*corner) for corner in itertools.product(*intervals)])


def _extremes(values: Any) -> Interval:
    finite = np.isfinite(values).all()
    return (float(np.min(values)), float(np.max(values))) if finite else (np.nan, np.nan)
