"""Finding the columns that follow from others, as a bandwidth follows from R and C.

What a designer sets is chosen freely, so the largest group of unrelated columns is taken first.
Each later column is then predicted, by polynomials, from those that were kept.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from pipeline.tables.table import Column

MOST_COLUMNS = 500
_MOST_SOURCES = 60
_MOST_ROWS = 400
_MOST_TERMS = 100
# Errors in predicting a column, each row from the others, as shares of its spread.
_EXACT = 0.003  # rounding alone
_CLOSE = 0.15
_LOOSE = 0.8
_NEAR_A_LINE = 0.7  # this share of a straight line's error remains: two inputs move together
_EVIDENCE = 20  # twice the log of the likelihood ratio that rules out chance
_ROWS_TO_TELL_CAUSE = 40


class Dependence(NamedTuple):
    column: str
    sources: list[str]
    certain: bool  # that it is a result, and they are the inputs


def find_dependent(
    columns: Sequence[Column], targets: Sequence[Column], order: Sequence[str]
) -> list[Dependence]:
    """The candidates for inputs that follow from other candidates. `order` is the table's."""
    numeric = [column for column in columns if not column.levels]
    if not 1 < len(numeric) <= MOST_COLUMNS:
        return []
    rows = _sample_rows(numeric)
    values = {c.name: c.values[rows] for c in numeric if _levels(c.values[rows]) > 1}
    if len(values) < 2:
        return []
    flags = [c.texts[rows] == level for c in columns if c.texts is not None for level in c.levels]
    wanted = [target.values[rows] for target in targets]
    first_target = min((order.index(target.name) for target in targets), default=len(order))
    related = _related(values)
    kept: list[str] = []
    free: set[str] = set()
    found = []
    for name in _inputs_first(values, related):
        y, sources = values[name], [values[source] for source in kept]
        error = _error(y, sources, flags if _levels(y) > len(flags) else [])
        is_late = all(order.index(source) < first_target < order.index(name) for source in kept)
        is_designed = not any(related[source] & free for source in free)
        if error < _EXACT or (
            error < _LOOSE
            and (is_late or (is_designed and error < _NEAR_A_LINE * _line_error(y, sources)))
            and any(_error(target, sources, flags) < _LOOSE for target in wanted)
        ):
            # With results on the left and few rows, nothing shows which way a relation runs.
            is_directed = first_target > order.index(kept[0]) or len(rows) >= _ROWS_TO_TELL_CAUSE
            is_directed = is_directed or all(map(_is_round, sources))
            certain = is_directed and (is_late or error < _CLOSE)
            found.append(Dependence(name, sorted(kept, key=order.index), certain))
        else:
            kept.append(name)
            free |= {name} if error >= _LOOSE else set()
    return sorted(found, key=lambda dependence: order.index(dependence.column))


def _sample_rows(columns: Sequence[Column]) -> np.ndarray:
    """Distinct rows, since a repeated one would predict itself."""
    total = len(columns[0].values)
    rows = np.random.default_rng(0).choice(total, min(total, 10 * _MOST_ROWS), replace=False)
    table = np.column_stack([column.values[rows] for column in columns])
    distinct = np.unique(np.nan_to_num(table), axis=0, return_index=True)[1]
    return rows[np.sort(distinct)[:_MOST_ROWS]]


def _levels(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _is_round(values: np.ndarray) -> bool:
    return all(math.isclose(value, float(f"{value:.3g}")) for value in values[~np.isnan(values)])


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share a rank, and a missing one gets the middle rank."""
    known = np.sort(values[~np.isnan(values)])
    ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), len(known), ranks).astype(float)


def _related(values: dict[str, np.ndarray]) -> dict[str, set[str]]:
    """For each column, the others with which it rises or falls more than chance explains."""
    ranks = np.array([_ranks(column) for column in values.values()])
    linked = np.abs(np.corrcoef(ranks)) > max(0.25, 3.3 / math.sqrt(ranks.shape[1]))
    return {
        name: {other for other, link in zip(values, links, strict=True) if link} - {name}
        for name, links in zip(values, linked, strict=True)
    }


def _inputs_first(values: dict[str, np.ndarray], related: dict[str, set[str]]) -> list[str]:
    """Unrelated columns first. Ties go to few levels, then to round numbers, then to the left."""

    def looks_measured(name: str) -> tuple[float, bool]:
        levels, is_round = _levels(values[name]), _is_round(values[name])
        return levels if 3 * levels <= len(values[name]) else math.inf, not is_round

    def unrelated(names: list[str]) -> list[str]:
        group: list[str] = []
        for name in names:
            group += [name] if related[name].isdisjoint(group) else []
        return group

    names = sorted(values, key=looks_measured)
    loneliest = sorted(names, key=lambda name: len(related[name]))
    from_right = list(values)[::-1]
    group = max(map(unrelated, [names, loneliest, from_right]), key=len)
    return sorted(names, key=lambda name: name not in group)


def _standard(values: np.ndarray) -> np.ndarray:
    values = values / (np.abs(values).max() or 1.0)
    return (values - values.mean()) / (values.std() or 1.0)


def _log(values: np.ndarray) -> np.ndarray:
    """The logarithm, where the sign allows one."""
    return np.log(np.abs(values)) if (values > 0).all() or (values < 0).all() else values


def _error(y: np.ndarray, sources: list[np.ndarray], flags: list[np.ndarray]) -> float:
    """The least error in predicting `y`; 1 if chance could explain it."""
    rows = ~np.isnan([y, *sources]).any(axis=0)
    if not 0 < len(sources) <= _MOST_SOURCES or _levels(y[rows]) < 3:
        return 1.0
    y, flags = y[rows], [flag[rows] for flag in flags]
    scaled = np.column_stack([_standard(form) for form in (y, _log(y), _ranks(y))])
    errors = [
        _left_out_error(np.column_stack(terms + flags), scaled)
        for scale in (np.asarray, _log)
        for terms in _polynomials([_standard(scale(source[rows])) for source in sources])
    ]
    error = max(min(errors, default=1.0), 1e-12)
    return error if -2 * len(y) * math.log(error) > _EVIDENCE else 1.0


def _polynomials(sources: list[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """The terms of each degree that the rows can bear."""
    rows = len(sources[0])
    terms = [np.ones(rows)]
    for degree in range(1, 9):
        size = math.comb(len(sources) + degree, degree)
        if size > (rows - 3 if degree == 1 else min(rows // 2, _MOST_TERMS)):
            return
        products = combinations_with_replacement(sources, degree)
        terms = terms + [np.prod(factors, axis=0) for factors in products]
        yield terms


def _left_out_error(terms: np.ndarray, scaled: np.ndarray) -> float:
    """Least squares' leave-one-out error, on the scale that has the least."""
    basis, strengths, _ = np.linalg.svd(terms, full_matrices=False)
    basis = basis[:, strengths > 1e-9 * strengths[0]]
    freedom = 1 - (basis**2).sum(axis=1, keepdims=True)
    residuals = scaled - basis @ (basis.T @ scaled)
    misses = np.where(freedom > 1e-9, residuals / np.maximum(freedom, 1e-9), 1.0)
    return float(np.sqrt((misses**2).mean(axis=0)).min())


def _line_error(y: np.ndarray, sources: list[np.ndarray]) -> float:
    """The error of the best straight line through one source, on linear or log axes."""
    rows = ~np.isnan([y, *sources]).any(axis=0)
    best = max(
        abs(float(np.mean(_standard(scale(y[rows])) * _standard(scale(source[rows])))))
        for source in sources
        for scale in (np.asarray, _log)
    )
    return math.sqrt(max(0.0, 1 - best**2))
