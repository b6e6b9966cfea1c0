"""A short equation for a few points on a monotonic curve.

The points are too few for a free search. A trade-off is nearly always a power law, a line, or one
of those with a floor, or it climbs to a wall; so those forms are tried in turn.
"""

from collections.abc import Iterator

import numpy as np

from pipeline.text.formula import Formula

CLOSE_ENOUGH = 0.01  # the worst miss, as a fraction
_POWERS = np.arange(-600, 601) / 100
_WALLS = np.geomspace(1e-3, 10, 200)  # how far beyond the points, in their span
_RATES = np.geomspace(0.1, 12, 200)  # over their span


def curve_equation(x: np.ndarray, y: np.ndarray, name: str) -> tuple[str, float]:
    """The first form that is close enough, or else the closest; with its worst miss."""
    sizes = np.where(y, np.abs(y), np.abs(y).max() or 1)
    fits = [
        min((_fit(shape, has_floor, x, y, sizes) for shape in shapes), key=lambda fit: fit[1])
        for shapes, has_floor in _forms(x)
    ]
    text, miss = min(fits, key=lambda fit: max(fit[1], CLOSE_ENOUGH))
    return text.format(x=name if name.isidentifier() else f"({name})"), miss


def _forms(x: np.ndarray) -> Iterator[tuple[list[str], bool]]:
    """The shapes of each form, to follow a factor; and whether a constant is added."""
    low, high, span = x.min(), x.max(), np.ptp(x)
    powers = [f"*{{x}}^{power:g}" for power in _POWERS if power]
    yield [""], False
    yield ["*{x}", "/{x}", "*{x}^2", "/{x}^2", "*sqrt({x})", "/sqrt({x})"], False
    yield powers, False
    yield ["*{x}"], True
    if len(x) > 4:
        yield powers, True
        yield [f"*exp({{x}}/{sign * span / rate:.4g})" for rate in _RATES for sign in (1, -1)], True
        yield [f"/({high + span * gap:.5g} - {{x}})" for gap in _WALLS], True
        yield [f"/({{x}} - {low - span * gap:.5g})".replace("- -", "+ ") for gap in _WALLS], True


def _fit(
    shape: str, has_floor: bool, x: np.ndarray, y: np.ndarray, sizes: np.ndarray
) -> tuple[str, float]:
    """The miss is that of the equation as it is printed."""
    column = Formula("1" + shape.format(x="x"), ["x"]).over({"x": x}) + 0 * x
    scale = np.abs(column).max()
    if not 0 < scale < np.inf:
        return "", np.inf
    basis = np.column_stack([column / scale, *[np.ones_like(x)] * has_floor]) / sizes[:, None]
    factor, *floor = np.linalg.lstsq(basis, y / sizes)[0]
    factor, constant = float(f"{factor / scale:.4g}"), float(f"{sum(floor):.4g}")
    text = f"{constant:g} + {factor:g}{shape}".replace("+ -", "- ").removeprefix("0 + ")
    return text, float(np.max(np.abs(constant + factor * column - y) / sizes))
