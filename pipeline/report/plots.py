"""The charts of one target."""

import numpy as np
from markupsafe import Markup

from pipeline.modelling.misses import EXACT
from pipeline.modelling.prediction import evaluate
from pipeline.report.axes import Axis
from pipeline.report.chart import Chart, Link
from pipeline.report.influence import Columns, Neighbourhood
from pipeline.store.models import Equation, Target
from sampling import Variable

MOST_DOTS = 600
_LONG = 200  # nodes: a chain, beside which the rest of a front would shrink to a speck
_ORDER = ("formula", "short", "textbook", "best")  # of drawing


def _label(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def _miss_label(target: Target, what: str) -> str:
    return _label(what, "%" if target.scale.relative else target.unit)


def front_chart(target: Target, anchor: str) -> Markup:
    """The miss against size; each dot links to its equation."""
    sizes = [equation.model.size for equation in target.front]
    misses = [_usual_miss(target, equation) for equation in target.front]
    what = _miss_label(target, "median miss")
    label = what if all(e.inside for e in target.front) else _label("RMS miss", target.unit)
    is_wide = max(sizes) > _LONG
    chart = Chart(
        Axis("size [nodes]", sizes if is_wide else [0, *sizes], is_wide),
        Axis(label, misses, log=True),
    )
    styles = {target.short: "short", target.best: "best"}
    links = [
        Link(size, miss, styles.get(n, "other"), f"{anchor}-{n}", f"Equation {n}: {size} nodes")
        for n, (size, miss) in enumerate(zip(sizes, misses, strict=True), 1)
    ]
    chart.line(sizes, misses, "ideal")
    chart.links(sorted(links, key=lambda link: link.style == "other"))
    return chart.svg()


def _usual_miss(target: Target, equation: Equation) -> float:
    """An exact fit is drawn at the simulator's precision."""
    if equation.inside and all(other.inside for other in target.front):
        if target.scale.relative:
            return 100 * max(equation.inside.median, EXACT / 10)
        return max(equation.inside.median, EXACT / 10 * target.span)
    return max(equation.test_error or equation.model.train_error, EXACT / 10) * target.span


def fit_charts(target: Target, columns: Columns, y: np.ndarray) -> tuple[Markup, Markup]:
    """Predicted against simulated, and the misses, for each named equation."""
    named = target.named()
    known = [w for w in _ORDER if w in named and set(named[w].model.used_inputs) <= columns.keys()]
    predicted = {which: evaluate(named[which].model, columns) for which in known}
    rows = _rows_to_draw(target, y, list(predicted.values()))
    y, predicted = y[rows], {which: values[rows] for which, values in predicted.items()}
    yardstick = target.scale.yardstick(y) / (100 if target.scale.relative else 1)
    with np.errstate(all="ignore"):
        misses = {which: (values - y) / yardstick for which, values in predicted.items()}
    simulated, up = _value_axes(target, y, np.concatenate(list(predicted.values())))
    parity, residuals = Chart(simulated, up), Chart(simulated, _miss_axis(target, misses))
    parity.line([y.min(), y.max()], [y.min(), y.max()], "ideal")
    residuals.rule(y=0, style="ideal")
    for which, values in predicted.items():
        drawn = ~np.isnan(values)
        parity.dots(y[drawn], values[drawn], which)
        residuals.dots(y[drawn], misses[which][drawn], which)
    return parity.svg(), residuals.svg()


def _value_axes(target: Target, y: np.ndarray, predicted: np.ndarray) -> tuple[Axis, Axis]:
    """The simulated values choose the scale. A prediction that is off it lies on the frame."""
    across = Axis.fitting(_label(f"simulated {target.name}", target.unit), y)
    shown = np.concatenate([y, predicted[predicted > 0] if across.log else predicted])
    up = Axis(_label(f"predicted {target.name}", target.unit), shown, across.log, across.knee)
    return across, up


def _miss_axis(target: Target, misses: Columns) -> Axis:
    least = 100 * EXACT if target.scale.relative else EXACT * target.span
    sizes = np.abs(np.concatenate([*misses.values(), [least]]))
    sizes = sizes[np.isfinite(sizes)]
    label = _miss_label(target, "predicted − simulated")
    return Axis.fitting(label, [*-sizes, *sizes], least=max(float(np.quantile(sizes, 0.75)), least))


def _rows_to_draw(target: Target, y: np.ndarray, predictions: list[np.ndarray]) -> np.ndarray:
    """An even sample of the rows, and each equation's worst."""
    even = np.linspace(0, len(y) - 1, min(len(y), MOST_DOTS)).round().astype(int)
    return np.union1d(even, [np.argmax(target.scale.misses(y, values)) for values in predictions])


def curve_charts(
    target: Target, surfaces: dict[str, Neighbourhood], main: list[Variable]
) -> list[Markup]:
    """The output against each main input, all on one vertical scale."""
    curves = [{which: each.curve(item) for which, each in surfaces.items()} for item in main]
    heights = [y for lines in curves for _, y in lines.values()]
    vertical, charts = Axis.fitting(_label(target.name, target.unit), heights), []
    for item, lines in zip(main, curves, strict=True):
        label, ends = _label(item.name, item.unit), [item.low, item.high]
        is_mirrored = item.is_log and item.high < 0
        across = Axis.fitting(label, ends) if is_mirrored else Axis(label, ends, item.is_log)
        chart = Chart(across, vertical)
        for which, (x, y) in lines.items():
            chart.line(x, y, which)
        charts.append(chart.svg())
    return charts
