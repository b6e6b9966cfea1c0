"""A sized design in words, tables and charts."""

from html import escape
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from pipeline.report.axes import Axis
from pipeline.report.chart import Chart
from pipeline.simulation.corners import described
from pipeline.text.wording import count, listing, percent, quantity

if TYPE_CHECKING:
    from pipeline.sizing.result import Sized, SpecResult

Cells = list[list[str]]  # the first row is the header
_ADDED_UNITS = ("dB", "deg")  # of which 1 means more than 1 %


def verdict(sized: "Sized") -> str:
    runs = count(sized.simulations, "simulation")
    if sized.met:
        return f"SPICE confirms every spec and validity check {sized.confirmed}, after {runs}"
    text = f"no design met the specs in {runs}"
    if len(sized.conflict) > 1:
        return f"{text}: these conflict within the ranges: {'; '.join(sized.conflict)}"
    if sized.conflict:
        return f"{text}: {sized.conflict[0]} is out of reach within the ranges"
    missed = [spec.spec for spec in sized.specs if not spec.met]
    return f"{text}: the nearest fails on {'; '.join(missed + sized.faults) or sized.goal}"


def notes(sized: "Sized") -> list[str]:
    found = [f"Fault: {fault}" for fault in sized.faults]
    if sized.binding_checks:
        found.append(f"Checks that bind: {listing(sized.binding_checks)}")
    if estimate := sized.yield_:
        value, low, high = (f"{100 * estimate[key]:.6g} %" for key in ("value", "low", "high"))
        found.append(f"Yield: {value} ({low} to {high}, with 95 % confidence)")
    if (curve := sized.tradeoff) and curve.equation and sized.goal:
        objective = sized.goal.partition(" ")[2]
        found.append(f"{objective} = {curve.equation}, within {percent(curve.miss)} of the sweep")
    if not sized.settled and not sized.interrupted:
        found.append("The search was cut short by --simulations. Run it again, and it goes on.")
    return found


def tables(sized: "Sized") -> list[Cells]:
    found = design_table(sized), output_table(sized), spec_table(sized), tradeoff_table(sized)
    return [table for table in found if table[1:]]


def design_table(sized: "Sized") -> Cells:
    rows = [
        [name, _shown(value, sized.units[name], 6), sized.limits.get(name, "")]
        for name, value in sized.design.items()
    ]
    return _trimmed([["design" if sized.met else "nearest design", "value", "limit"], *rows])


def output_table(sized: "Sized") -> Cells:
    where = f" at {described(sized.simulated_at)}" if sized.corners[1:] else ""
    columns = {"equation": sized.predicted, f"SPICE{where}": sized.simulated}
    if len(sized.corners) > 1:
        seen = {n: [c.simulated[n] for c in sized.corners if n in c.simulated] for n in sized.units}
        columns["lowest"] = {name: min(values) for name, values in seen.items() if values}
        columns["highest"] = {name: max(values) for name, values in seen.items() if values}
    columns = {title: c for title, c in (columns | {"sigma": sized.sigma}).items() if c}
    rows = [
        [name, *(_shown(column.get(name), unit) for column in columns.values())]
        for name, unit in sized.units.items()
        if name not in sized.design
    ]
    return [["output", *columns], *rows]


def spec_table(sized: "Sized") -> Cells:
    rows = [
        [
            s.spec,
            _shown(s.value, s.unit),
            _yes(s.met),
            described(s.corner) * bool(s.corner),
            _cost(sized, s),
        ]
        for s in sized.specs
    ]
    if sized.goal:
        rows.append([sized.goal, _shown(sized.objective, sized.objective_unit), "", "", ""])
    return _trimmed([["spec", "SPICE", "met", "worst at", "binds"], *rows])


def corner_table(sized: "Sized") -> Cells:
    names = [name for name in sized.units if name not in sized.design]
    rows = [
        [
            described(corner.conditions),
            *(_shown(corner.simulated.get(name), sized.units[name], 4) for name in names),
            _yes(corner.met),
        ]
        for corner in sized.corners
    ]
    return [["corner", *names, "met"], *rows]


def tradeoff_table(sized: "Sized") -> Cells:
    if not (curve := sized.tradeoff):
        return []
    rows = [
        [
            _shown(p.bound, curve.unit),
            _shown(p.objective, sized.objective_unit) if p.met else "not met",
        ]
        for p in curve.points
    ]
    return [[f"{curve.subject} {curve.sign}", sized.goal or ""], *rows]


def progress_chart(sized: "Sized") -> Markup:
    spent, values = zip(*sized.progress, (sized.simulations, sized.progress[-1][1]), strict=True)
    chart = Chart(Axis("simulations", [0, *spent]), _objective_axis(sized, values))
    chart.steps(spent, values, "best")
    return chart.svg()


def tradeoff_chart(sized: "Sized") -> Markup:
    assert sized.tradeoff
    curve = sized.tradeoff
    x, y = ([getattr(p, key) for p in curve.points if p.met] for key in ("bound", "objective"))
    across = Axis.fitting(_label(curve.subject, curve.unit), [p.bound for p in curve.points])
    chart = Chart(across, _objective_axis(sized, y))
    chart.line(x, y, "best")
    chart.dots(x, y, "best")
    return chart.svg()


def _objective_axis(sized: "Sized", values: Any) -> Axis:
    return Axis.fitting(_label((sized.goal or "").partition(" ")[2], sized.objective_unit), values)


def _label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _cost(sized: "Sized", spec: "SpecResult") -> str:
    """Such as `1 % tighter costs 0.8 %`."""
    if spec.cost is None or not spec.value or not sized.objective:
        return "yes" if spec.binds else ""
    is_added = spec.unit in _ADDED_UNITS
    loss = spec.cost * (1 if is_added else abs(spec.value) / 100)
    if sized.objective_unit in _ADDED_UNITS:
        price = f"{loss:.2g} {sized.objective_unit}"
    else:
        price = f"{quantity(100 * loss / abs(sized.objective), digits=2)} %"
    return f"1 {spec.unit if is_added else '%'} tighter costs {price}"


def _yes(is_met: bool) -> str:
    return "yes" if is_met else "NO"


def _shown(value: float | None, unit: str = "", digits: int = 5) -> str:
    return "–" if value is None else quantity(value, unit, digits)


def _trimmed(rows: Cells) -> Cells:
    """Without its empty columns."""
    kept = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*kept, strict=True)]


def text_table(rows: Cells) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def html_table(rows: Cells) -> str:
    tags = ["th"] + ["td"] * (len(rows) - 1)
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
