"""The charts of one target."""

import numpy as np
from markupsafe import Markup

from pipeline.modelling.prediction import evaluate
from pipeline.modelling.task import Rows
from pipeline.report.axes import Axis
from pipeline.report.chart import Chart, Link
from pipeline.report.influence import curve
from pipeline.store.models import Target
from pipeline.text.wording import percent
from sampling import Variable

MOST_DOTS = 600
_SMALLEST_ERROR = 1e-4  # percent; an exact fit is drawn here


def _label(name: str, unit: str, before: str = "") -> str:
    name = name if len(name) <= 18 else name[:17] + "…"
    return before + (f"{name} [{unit}]" if unit else name)


def front_chart(target: Target, anchor: str) -> Markup:
    """Error against size; each point links to its equation."""
    sizes = np.array([equation.model.size for equation in target.front])
    pairs = [(e.model.train_error, e.test_error) for e in target.front]
    errors = np.maximum(100 * np.array(pairs, dtype=float), _SMALLEST_ERROR)
    chart = Chart(Axis("size [nodes]", np.append(sizes, 0)), Axis("error [%]", errors, log=True))
    chart.line(sizes, errors[:, 0], "ideal")
    shown = errors[:, 1 if target.test_rows else 0]
    styles = {target.short: "short", target.best: "best"}
    links = []
    for number in sorted(range(1, len(sizes) + 1), key=styles.__contains__):
        size, error = sizes[number - 1], shown[number - 1]
        title = f"Equation {number}: {size} nodes, {percent(error / 100)}"
        links.append(Link(size, error, styles.get(number, "other"), f"{anchor}-{number}", title))
    chart.links(links)
    return chart.svg()


def fit_charts(target: Target, rows: Rows) -> tuple[Markup, Markup]:
    """Predicted against simulated, and the residuals, for the short and the best equation."""
    predicted = {w: evaluate(target.equation(w).model, rows.X) for w in ("short", "best")}
    shown = _rows_to_draw(rows.y, list(predicted.values()))
    y, predicted = rows.y[shown], {which: values[shown] for which, values in predicted.items()}
    both = np.concatenate([y, *predicted.values()])
    log = bool(y.min() > 0 and y.max() > 30 * y.min())
    simulated = Axis(_label(target.name, target.unit, "simulated "), both, log)
    parity = Chart(simulated, Axis(_label(target.name, target.unit, "predicted "), both, log))
    misses = np.abs(np.concatenate([values - y for values in predicted.values()]))
    reach = np.concatenate([misses, -misses, [1e-6 * target.span, -1e-6 * target.span]])
    residuals = Chart(simulated, Axis(_label("residual", target.unit), reach))
    ends = np.array([np.nanmin(both), np.nanmax(both)])
    parity.line(ends, ends, "ideal")
    residuals.line(ends, np.zeros(2), "ideal")
    for which, values in predicted.items():
        parity.dots(y, values, which)
        residuals.dots(y, values - y, which)
    return parity.svg(), residuals.svg()


def _rows_to_draw(y: np.ndarray, predictions: list[np.ndarray]) -> np.ndarray:
    """An even sample of the rows, and each equation's worst."""
    even = np.linspace(0, len(y) - 1, min(len(y), MOST_DOTS)).round().astype(int)
    return np.union1d(even, [np.argmax(np.abs(values - y)) for values in predictions])


def curve_charts(target: Target, inputs: list[Variable], main: list[Variable]) -> list[Markup]:
    """The output against each main input, all on one vertical scale."""
    curves = [
        {which: curve(target.equation(which).model, inputs, item) for which in ("short", "best")}
        for item in main
    ]
    heights = np.array([y for pair in curves for _, y in pair.values()])
    vertical, charts = Axis(_label(target.name, target.unit), heights), []
    for item, pair in zip(main, curves, strict=True):
        mirrored = item.is_log and item.high < 0  # a log axis shows minus the input
        sign, label = (-1 if mirrored else 1), _label(item.name, item.unit, "−" * mirrored)
        across = Axis(label, sign * pair["best"][0], item.is_log)
        chart = Chart(across, vertical)
        for which, (x, y) in pair.items():
            chart.line(sign * x, y, which)
        charts.append(chart.svg())
    return charts
