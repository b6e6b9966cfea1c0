"""Which columns are inputs, when the user has not named them."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.errors import UserError
from pipeline.tables.dependence import find_dependent
from pipeline.tables.table import Column, Table
from pipeline.text.wording import listing

MOST_LEVELS = 32  # of a column of text
_INDEX_NAME = re.compile(
    r"|#|unnamed: \d+|(?:(?P<counter>(?:mc_)?(?:index|idx|run|point|sample|trial|iter\w*|stepnum))"
    r"|id|no|nr|num|number|row|case)(?:[ _]?(?:#|id|no|nr|number|index))?\.?",
    re.IGNORECASE,
)
_REMARK_NAME = re.compile(
    r"notes?|comments?|remarks?|status|result|pass\W?fail|date|author|owner|user", re.IGNORECASE
)
_VERDICT = re.compile(r"pass(?:ed)?|fail(?:ed)?|near|ok|error", re.IGNORECASE)


def choose_inputs(
    table: Table, targets: Sequence[Column], ignored: Collection[str] = ()
) -> tuple[list[Column], list[str]]:
    """The inputs, and a note on each column that is neither one nor a target, nor ignored."""
    taken = {target.name for target in targets} | set(ignored)
    others = [column for column in table.columns.values() if column.name not in taken]
    rows = int((~table.blank).sum())
    reasons = {column.name: _reason_to_leave_out(column, rows) for column in others}
    candidates = [table.checked(column) for column in others if not reasons[column.name]]
    with threadpool_limits(1):  # on a busy machine, threads make small fits many times slower
        found = find_dependent(candidates, targets, list(table.columns))
    # A step that the simulator names is an input, unless it merely repeats another.
    found = [item for item in found if item.certain or not table.columns[item.column].role]
    if unclear := [item for item in found if not item.certain]:
        raise UserError(
            f"{table.name}: {listing(item.column for item in unclear)} can be predicted from "
            f"{listing(unclear[-1].sources)}, so it is unclear which columns are inputs; "
            "name the inputs with --input, or the other results with --ignore"
        )
    for item in found:
        reasons[item.column] = f"it follows from {listing(item.sources)} (--input keeps it)"
    notes = [f"left out the column {name!r}: {why}" for name, why in reasons.items() if why]
    return [column for column in candidates if not reasons[column.name]], notes


def _reason_to_leave_out(column: Column, rows: int) -> str:
    if column.role == "output":
        return "it is a result of the simulation (--input keeps it)"
    filled = int(column.filled.sum()) + column.unclear
    if 2 * filled <= rows or (column.levels and not _is_choice(column, filled)):
        return "it is mostly text or empty"
    values = column.values[column.filled]
    if len(column.levels) == 1 or (column.role and not column.fault and np.ptp(values) == 0):
        return "it never changes"
    if not (column.levels or column.fault) and _numbers_rows(column.name, values):
        return "it numbers the rows (--input keeps it)"
    return "" if column.name else "it has no name"


def _is_choice(column: Column, filled: int) -> bool:
    """A few texts that recur, such as corners, and are neither remarks nor verdicts."""
    if _REMARK_NAME.fullmatch(column.name) or all(map(_VERDICT.fullmatch, column.levels)):
        return False
    return len(column.levels) <= (MOST_LEVELS if column.role else min(MOST_LEVELS, filled / 2))


def _numbers_rows(name: str, values: np.ndarray) -> bool:
    """Whole numbers under a name such as `Run`. An `id` with gaps may be a current."""
    named = _INDEX_NAME.fullmatch(name)
    if not named or (values != values.round()).any():
        return False
    distinct = len(np.unique(values))
    gapless = bool(np.ptp(values) == distinct - 1)
    if distinct < len(values):
        return gapless and bool(named["counter"])
    return gapless or name.lower() != "id"
