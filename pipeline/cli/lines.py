"""Equations, their misses and the comparison, as lines of plain text."""

from caffeine import Scale
from pipeline.modelling.comparison import (
    CHAINED_PROCESS,
    EQUATIONS,
    Score,
    black_boxes,
    error_table,
    formula_targets,
    mean_error,
    subset_text,
)
from pipeline.modelling.grades import is_poor
from pipeline.modelling.misses import EXACT, miss_text
from pipeline.store.condition import Condition
from pipeline.store.dataset import Output
from pipeline.store.models import Equation, Misses, Target, Textbook
from pipeline.text.wording import count, listing, quantity

KEY = "Misses are the median / 90th percentile / worst, on rows that the equations never saw."
LONGEST_SHOWN = 160  # characters; a longer `best` is for a program or the report
ADVICE = "try more rows, narrower ranges, or --where to keep only the rows that work"
ADVICE_IF_RANDOM = f"{ADVICE}; if mismatch is on, turn it off or model an output's sigma"


def textbook_lines(output: Output, textbook: Textbook, scale: Scale) -> list[str]:
    if (equation := textbook.equation) is None:
        return [f"  {output.name}: {textbook.meaning}"]
    return [f"  {output.name} = {equation.text}", f"      {_errors(equation, scale, output.unit)}"]


def target_lines(
    target: Target, shown: list[Target], earlier: Target | None, advice: str
) -> list[str]:
    """The equations, each with its misses below it. `earlier` is the one that this replaces."""
    if not target.useful:
        lines = [f"  {target.name}: no useful equation, as none beats a constant; {advice}"]
    elif target.short == target.best:
        lines = _equation_lines("short and best", target, target.equation("best"))
    else:
        lines = _equation_lines("short", target, target.equation("short"))
        lines += _equation_lines("best", target, target.equation("best"))
    if is_poor(target):
        lines.append(f"      POOR: too rough to design with; {advice}")
    if earlier and earlier.useful:
        lines.append(
            f"      best before: {_errors(earlier.equation(), earlier.scale, earlier.unit)}"
        )
    if own := target.formula:
        lines += _equation_lines("your formula", target, own.equation)
        values = [f"{name} = {quantity(value, digits=4)}" for name, value in own.constants.items()]
        lines += [f"      with {listing(values, 20)}"] * bool(values)
    alike = [other.name for other in shown if other.condition == target.condition]
    if target.condition and alike:
        lines.append(f"      holds where {alike[0]} does")
    elif target.condition:
        lines.append(f"      holds where {target.condition}{_record(target.condition)}")
    return lines


def _record(condition: Condition) -> str:
    bad = f"{condition.caught:,} of {count(condition.bad, 'bad row')}"
    good = f"{condition.lost:,} of {condition.good:,} good"
    return f" (this leaves out {bad} and {good})" if condition.bad else ""


def _equation_lines(label: str, target: Target, equation: Equation) -> list[str]:
    *steps, last = equation.text.split("\n")
    size = count(equation.model.size, "node") + f" in {len(steps) + 1} steps" * bool(steps)
    errors = _errors(equation, target.scale, target.unit)
    if len(equation.text) > LONGEST_SHOWN and label == "best":
        return [f"      best, {size} (in the report): {errors}"]
    lines = [f"  {line}" for line in (*steps, f"{target.name} = {last}")]
    return [*lines, f"      {label}, {size}: {errors}"]


def _errors(equation: Equation, scale: Scale, unit: str) -> str:
    def text(found: Misses) -> str:
        return _figures([found.median, found.p90, found.worst], scale, unit)

    inside, edges = equation.inside, equation.edges
    if inside is None:
        return "there are no rows to test it on"
    if equation.worst_error is not None and equation.worst_error < EXACT:
        exact_at_edges = edges is None or edges.worst <= 100 * inside.worst
        words, edges = f"exact on {count(inside.rows, 'row')}", None if exact_at_edges else edges
    else:
        words = f"misses {text(inside)}" + " (estimated from the training rows)" * inside.estimated
    return f"{words}; at the edges {text(edges)}" if edges else words


def _figures(misses: list[float], scale: Scale, unit: str) -> str:
    """`0.1 / 0.4 / 2 dB`, or `80 µV / 0.3 / 2 mV`."""
    texts = [miss_text(miss, scale, unit) for miss in misses]
    units = [" " + text.rpartition(" ")[2] for text in texts[1:]]
    return " / ".join([*map(str.removesuffix, texts, units), texts[-1]])


def comparison_lines(targets: list[Target], scores: list[Score]) -> list[str]:
    table = error_table(scores)
    if not (boxes := black_boxes(table)):
        return []
    ours, chained = table[EQUATIONS["best"]], table.get(CHAINED_PROCESS, {})
    rivals = {
        name: min((row[name] for row in boxes.values() if name in row), key=_typical_miss)
        for name in ours
    }
    rows = [["", "best", "best black box", "", "chained Gaussian process" * bool(chained)]]
    for target in (target for target in targets if target.name in ours):
        found = [row.get(target.name) for row in (ours, rivals, chained)]
        lowest = min(filter(None, found), key=_typical_miss)
        first, second, third = (_cell(score, target, score is lowest) for score in found)
        rows.append([target.name, first, second, rivals[target.name].method, third])
    lines = ["", "Against other models: median / 90th percentile on every test row; * is lowest"]
    lines += _aligned(rows) + _overall(ours, rivals, scores)
    if chained:
        lines.append(
            "  Chains also learn from device quantities, which the black boxes do not see."
        )
    subsets = {method: subset_text(row, ours) for method, row in boxes.items()}
    return lines + [f"  {method} was trained on {text}" for method, text in subsets.items() if text]


def _overall(ours: dict[str, Score], rivals: dict[str, Score], scores: list[Score]) -> list[str]:
    formulas = formula_targets(scores)
    if len(ours.keys() - formulas) < 2:
        return []
    median, p90 = (
        mean_error(ours, scores, figure) / mean_error(rivals, scores, figure)
        for figure in ("median_miss", "p90_miss")
    )
    apart = f", without the exact {listing(sorted(formulas))}" * bool(formulas)
    return [f"  best over the best black box: {median:.2f} / {p90:.2f} (geometric mean{apart})"]


def _typical_miss(score: Score) -> float:
    return (score.median_miss or 0) * (score.p90_miss or 0)


def _cell(score: Score | None, target: Target, is_lowest: bool) -> str:
    if score is None:
        return ""
    misses = [score.median_miss or 0, score.p90_miss or 0]
    is_exact = (score.worst_error or 0) < EXACT
    return "*" * is_lowest + ("exact" if is_exact else _figures(misses, target.scale, target.unit))


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
