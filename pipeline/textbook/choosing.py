"""Searching the evidence for one output, and choosing the form to print and the one to chain."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from caffeine.model import Model
from caffeine.products.cascade import PRECISE
from caffeine.products.equations import in_own_units
from caffeine.products.fitting import (
    NEGLIGIBLE,
    READERS_PRICE,
    Fit,
    Rows,
    fit_of,
    merit,
    plainest,
)
from caffeine.products.form import Powers
from caffeine.products.goal import Column
from caffeine.products.layout import laid_out
from caffeine.products.library import Library
from caffeine.products.robust import miss
from caffeine.products.search import Search, likeliest_powers
from pipeline.textbook.dimensions import DIMENSIONS
from pipeline.textbook.evidence import Evidence
from pipeline.textbook.priors import library_of

ROUNDS, ROUNDS_A_GUESS = 80, 6
WARY_PRICE = 0.07  # of a unit of cost, where coincidences cannot be told from causes
CONTENDERS = 6  # of each level of cost
FINALISTS = 10
TIDIED_AWAY = 4  # the cost that a form may lose as its constants are made plain
ROUGH, ROUGH_PRICE = 2.0, 0.6  # beyond so many negligible misses, accuracy is worth this much more
ONE_LINE, LONG_PRICE = 32, 0.6  # the nodes that read as one line, and what more must buy
LARGEST_COST = 50
SHARE_OF_SPREAD = 0.1
CHAIN_PRICE = 0.015
DECADE_PRICE = 2.0  # a constant far from 1 shows that a guessed unit is wrong


class Choice(NamedTuple):
    evidence: Evidence
    plain: Fit
    accurate: Fit


def best_choice(guesses: list[Evidence], effort: float) -> Choice | None:
    """With several guesses at what the output is, a glance at each picks the one to search."""
    if len(guesses) > 1:
        glances = filter(None, (choose(guess, ROUNDS_A_GUESS) for guess in guesses))
        guesses = [glance.evidence for glance in sorted(glances, key=_surprise)]
    return choose(guesses[0], math.ceil(ROUNDS * effort)) if guesses else None


def _surprise(choice: Choice) -> float:
    decades = max(abs(math.log10(abs(term.weight))) for term in choice.plain.form.terms)
    return merit(choice.plain, WARY_PRICE) + DECADE_PRICE * decades


def choose(evidence: Evidence, rounds: int) -> Choice | None:
    """None if the units cannot be balanced."""
    if not evidence.roles:
        return None
    library, goal = library_of(evidence.roles, evidence.doubts), evidence.goal
    simulated, hints = in_own_units(evidence.simulated, library, goal), _hints(evidence, library)
    search = Search(library, evidence.nudged or simulated, goal.link, goal.dimension, hints)
    search.run(rounds, _floor(evidence, simulated), _price(evidence))
    fits = [_judged(fit, simulated, library) for fit in search.contenders(CONTENDERS)]
    if not (short := [fit for fit in fits if fit.cost <= LARGEST_COST]):
        return None
    accurate = min(fits, key=partial(merit, price=CHAIN_PRICE, floor=PRECISE))
    plain = _for_reading(short, evidence, simulated, library)
    return Choice(evidence, plain, accurate._replace(form=laid_out(accurate.form, library)))


def _for_reading(fits: list[Fit], evidence: Evidence, rows: Rows, library: Library) -> Fit:
    """The best once tidied, among the best of any cost and the best that may fit on a line."""
    floor = _floor(evidence, rows)

    def rating(fit: Fit) -> float:
        roughness = max(0.0, math.log(fit.miss / (ROUGH * floor))) if evidence.nudged else 0.0
        return merit(fit, _price(evidence), floor) + ROUGH_PRICE * roughness

    ranked = sorted(fits, key=rating)
    cheap = [fit for fit in ranked[FINALISTS:] if fit.cost <= ONE_LINE + TIDIED_AWAY]
    is_timing = evidence.goal.dimension in (DIMENSIONS["Hz"], DIMENSIONS["s"])
    finalists = (
        plainest(fit.form, rows, library, floor, is_timing)._replace(miss=fit.miss)
        for fit in ranked[:FINALISTS] + cheap[:FINALISTS]
    )
    return min(finalists, key=lambda fit: rating(fit) + LONG_PRICE * _is_long(fit, evidence))


def _price(evidence: Evidence) -> float:
    return READERS_PRICE if evidence.nudged else WARY_PRICE


def _is_long(fit: Fit, evidence: Evidence) -> bool:
    names = tuple(role.name for role in evidence.roles)
    expression = evidence.goal.expression(fit.form, [*map(Column, range(len(names)))])
    return Model(expression, names, (), 0, 0, 0).size > ONE_LINE


def _floor(evidence: Evidence, rows: Rows) -> float:
    """The miss that no reader would pay to lessen: less for an output that hardly varies."""
    is_fine = evidence.goal.decibels or evidence.goal.link == "atan"
    spread = miss(rows.target - np.median(rows.target))
    return min(NEGLIGIBLE if is_fine else 2 * NEGLIGIBLE, SHARE_OF_SPREAD * spread)


def _hints(evidence: Evidence, library: Library) -> list[Powers]:
    """A phase is a sum of atan(frequency * time constant)."""
    if evidence.goal.link != "atan" or evidence.frequencies is None:
        return []
    found = np.isfinite(evidence.frequencies)
    rows = Rows(evidence.simulated.logs[:, found], evidence.frequencies[found] + math.log(math.tau))
    return likeliest_powers(library, rows, DIMENSIONS["Hz"], 1)


def _judged(fit: Fit, rows: Rows, library: Library) -> Fit:
    """Refitted to other rows, and rated on those and on its own alike."""
    again = fit_of(fit.form, rows, library)
    return again._replace(miss=math.sqrt(fit.miss * again.miss))
