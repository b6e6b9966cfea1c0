"""A form with its weights tuned to a target, and what it costs to read."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from caffeine.products.form import Bracket, Form, Product, columns_in, mapped, replaced, walk
from caffeine.products.layout import as_corrections, laid_out, with_small_angles
from caffeine.products.library import COLUMN_COST, Library, exponent_cost
from caffeine.products.network import Network, value_of
from caffeine.products.robust import descend, miss, spread

BRACKET_COST = 1.0
RECIPROCALS_COST = 3.0  # more, for admittances in series, which can stand in for any weight
TERM_COST = 2.0  # of a term of the form itself
PLAIN_WEIGHT_COST = 2.5  # 2, 1/2 and their like
FREE_WEIGHT_COST = 3.0  # and 1 more for each decade from 1
INNER_WEIGHT_COST = 2.0  # more, for a free weight within a bracket
OFFSET_COST, FAR_OFFSET = 10.0, math.radians(20)  # of an offset that far from a right angle
READERS_PRICE = 0.03  # what a unit of cost must buy in log miss
NEGLIGIBLE = 0.0055  # a miss that no reader would pay to lessen: just under 0.05 dB
PLAIN_LOSS = 1.2  # the factor by which plain constants may raise the median miss
STEPS = 5
SMALL = (1, 2, 1 / 2, 3, 4, 1 / 4)
PLAIN = (*SMALL, 1 / (4 * math.pi), 1 / (2 * math.pi), 1 / math.pi, 2 * math.pi)


class Rows(NamedTuple):
    """`logs` has a row for each of the library's columns; `target` is for a form's value."""

    logs: np.ndarray
    target: np.ndarray


class Fit(NamedTuple):
    form: Form
    miss: float
    cost: float


def merit(fit: Fit, price: float = READERS_PRICE, floor: float = NEGLIGIBLE) -> float:
    """Less is better."""
    return math.log(fit.miss + floor) + price * fit.cost if math.isfinite(fit.miss) else math.inf


def fit_of(
    form: Form, rows: Rows, library: Library, steps: int = STEPS, offset: bool = True
) -> Fit:
    form, size = tuned(form, rows.logs, rows.target, steps, offset)
    return Fit(form, size, reading_cost(form, library))


def plainest(form: Form, rows: Rows, library: Library, floor: float, is_timing: bool = True) -> Fit:
    """With 1, 2, 2*pi and right angles for its constants, wherever the data allow.

    Only a frequency or a time may have pi for a factor, and is written around its leading term.
    """

    def is_allowed(plain: Fit, fit: Fit) -> bool:
        new, old = (spread(rows.target - value_of(f.form, rows.logs)) for f in (plain, fit))
        return new <= max(floor, PLAIN_LOSS * old)

    form, outer = (
        laid_out(with_small_angles(form, rows.logs), library),
        PLAIN if is_timing else SMALL,
    )
    fit = fit_of(as_corrections(form, rows.logs) if is_timing else form, rows, library, 4 * STEPS)
    square = fit.form._replace(offset=_right_angle(fit.form.offset))
    loose = not is_allowed(squared := fit_of(square, rows, library, 4 * STEPS, offset=False), fit)
    plain = fit if loose else squared
    while options := [
        fit_of(f, rows, library, 2 * STEPS, loose) for f in _pinned(plain.form, outer)
    ]:
        if not (allowed := [option for option in options if is_allowed(option, fit)]):
            break
        plain = min(allowed, key=partial(merit, floor=floor))
    return plain._replace(form=_rounded(plain.form, plain.miss, loose))


def _right_angle(offset: float) -> float:
    return round(offset / (math.pi / 2)) * math.pi / 2


def _pinned(form: Form, outer: Sequence[float]) -> Iterator[Form]:
    for path, term in walk(form.terms):
        if term.free:
            plain = min(
                outer if form.link == "log" and len(path) == 1 else SMALL,
                key=lambda value: abs(math.log(abs(term.weight) / value)),
            )
            weight = math.copysign(plain, term.weight)
            yield replaced(form, path, term._replace(weight=weight, free=False))


def _rounded(form: Form, size: float, offset: bool) -> Form:
    """The free weights, and the offset in degrees, to the digits that a miss of `size` leaves."""
    digits = digits_for(size)
    form = mapped(form, lambda t: t._replace(weight=to_digits(t.weight, digits)) if t.free else t)
    return (
        form._replace(offset=math.radians(round(math.degrees(form.offset), digits - 2)))
        if offset
        else form
    )


def digits_for(size: float) -> int:
    return int(np.clip(math.ceil(0.8 - math.log10(size)), 2, 7))


def to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def free_places(network: Network, offset: bool = True) -> list[int]:
    places = [place for place, term in enumerate(network.terms) if term.free]
    return places + [network.offset] * (offset and network.form.link == "atan")


def tuned(
    form: Form, logs: np.ndarray, target: np.ndarray, steps: int, offset: bool = True
) -> tuple[Form, float]:
    """With its free weights fitted, and its miss."""
    network = Network(form)
    parameters, free = network.start.copy(), free_places(network, offset)
    level = {"log": 0, "atan": network.offset}.get(form.link)
    if level in free:  # it only shifts the value, so a median sets it
        residuals = target - network.state(parameters, logs).value
        shift = np.partition(residuals, len(target) // 2)[len(target) // 2]
        parameters[level] += shift
        if len(free) == 1:
            return network.form_at(parameters), miss(residuals - shift)

    def residuals_at(values: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        parameters[free] = values
        state = network.state(parameters, logs)
        return target - state.value, lambda: network.weight_slopes(state)[free]

    parameters[free], residuals = descend(residuals_at, parameters[free], steps)
    return network.form_at(parameters), miss(residuals)


def reading_cost(form: Form, library: Library) -> float:
    """About the number of nodes, raised for whatever a textbook would be unlikely to write."""
    cost = TERM_COST * len(form.terms)
    cost += OFFSET_COST * min(abs(form.offset - _right_angle(form.offset)) / FAR_OFFSET, 1)
    for path, term in walk(form.terms):
        cost += INNER_WEIGHT_COST * (term.free and len(path) > 1)
        cost += _weight_cost(term) + sum(_bracket_cost(b, library) for b in term.brackets)
        for column, exponent in term.powers:
            cost += COLUMN_COST + library.extra[column] + exponent_cost(exponent)
    return float(cost)


def _weight_cost(term: Product) -> float:
    if term.free:
        return FREE_WEIGHT_COST + min(abs(math.log10(abs(term.weight))), 4)
    return PLAIN_WEIGHT_COST * (abs(term.weight) != 1)


def _bracket_cost(bracket: Bracket, library: Library) -> float:
    """Terms that are added should have something to do with each other."""
    cost = BRACKET_COST + exponent_cost(bracket.exponent)
    lone = [term.powers[0] for term in bracket.terms if len(term.powers) == 1]
    if len(lone) == len(bracket.terms) and all(e < 0 and library.signs[c] < 0 for c, e in lone):
        cost += RECIPROCALS_COST
    members = [columns for term in bracket.terms if (columns := columns_in((term,)))]
    if len(members) < len(bracket.terms):  # 1 + a ratio: its columns are the ones to be related
        cost += 1
        members = [[column] for columns in members for column in columns]
    gaps = []
    for place, own in enumerate(members if len(members) > 1 else ()):
        others = [c for index, columns in enumerate(members) if index != place for c in columns]
        gaps.append(min(library.distance[a, b] for a in own for b in others))
    return cost + sum(gaps) - min(gaps, default=0)
