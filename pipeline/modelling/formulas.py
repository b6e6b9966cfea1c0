"""Users' formulas over a table: derived columns, row filters, weights and hand equations."""

import re
from collections.abc import Sequence

import numpy as np

from caffeine.expression import Sum
from caffeine.parsing import parse
from pipeline.errors import UserError
from pipeline.store.indicators import indicator_name
from pipeline.tables.table import Column, Table
from pipeline.text.formula import Formula, plain_formula
from pipeline.text.names import find_name
from pipeline.text.wording import listing

WORD = r"[^\W\d]\w*"
_ASSIGNMENT = re.compile(r"(?<=[^<>=!])=(?!=)")


def assignment(text: str) -> tuple[str, str]:
    """The sides of `NAME=TEXT`; without a name, the first is empty."""
    *name, value = _ASSIGNMENT.split(text, maxsplit=1)
    return "".join(name).strip(), value.strip()


def definitions(texts: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, formula in map(assignment, texts):
        if not name.isidentifier() or not formula or name in found:
            raise UserError("write each --define as NAME=FORMULA, with a new name")
        found[name] = formula
    return found


def with_definitions(table: Table, defined: dict[str, str]) -> Table:
    """The table with a column for each definition; a later one may use an earlier."""
    table = Table(table.name, dict(table.columns), table.notes)
    for name, text in defined.items():
        if find_name(name, table.columns):
            raise UserError(f"--define: {table.name} already has a column {name!r}")
        table.columns[name] = Column(name, values_of(text, table))
    return table


def columns_in(text: str, table: Table) -> list[str]:
    """The names of the columns that a formula uses."""
    formula, known = _over_table(text, table)
    return list(dict.fromkeys(known[name][0].name for name in formula.names))


def values_of(text: str, table: Table) -> np.ndarray:
    """A formula's value in each row: NaN where it has none, and 1 or 0 for a comparison."""
    formula, known = _over_table(text, table)
    columns = []
    for column, level in map(known.__getitem__, formula.names):
        columns.append(
            table.checked(column).values if level is None else column.codes([level]) == 0
        )
    rows = np.array(columns, float).reshape(len(columns), len(table)).T
    values = np.array([formula(dict(zip(formula.names, row, strict=True))) for row in rows])
    return np.where(np.isfinite(values) & ~np.isnan(rows).any(axis=1), values, np.nan)


def kept_rows(conditions: Sequence[str], table: Table) -> np.ndarray:
    kept = np.ones(len(table), bool)
    for text in conditions:
        if not _over_table(text, table)[0].is_condition:
            raise UserError(f"--where needs a comparison, such as pm>45, not `{text}`")
        kept &= values_of(text, table) == 1
    return kept


def _over_table(text: str, table: Table) -> tuple[Formula, dict[str, tuple[Column, str | None]]]:
    """With each name's column, and for a test such as `process==ss` the text that it seeks."""
    known: dict[str, tuple[Column, str | None]] = {}
    for column in table.columns.values():
        if not column.levels:
            if column.name.lower() not in known or column.name in re.findall(WORD, text):
                known[column.name.lower()] = column, None
            continue
        test = rf"""(?<!\w){re.escape(column.name)}\s*(==?|!=)\s*('[^']*'|"[^"]*"|[\w.-]+)"""
        for found in reversed(list(re.finditer(test, text, re.IGNORECASE))):
            level = find_name(found[2].strip("'\""), column.levels)
            if level is None:
                raise UserError(f"`{text}`: {column.name} is one of {listing(column.levels)}")
            name = indicator_name(column.name, level).lower()
            known[name] = column, level
            written = f"({name} {'<' if found[1] == '!=' else '>'} 0.5)"
            text = text[: found.start()] + written + text[found.end() :]
    return Formula(text, known), known


def expression_of(text: str, names: Sequence[str]) -> Sum:
    try:
        return parse(plain_formula(text, names), names)
    except UserError:
        raise
    except ValueError as error:
        raise UserError(f"`{text}`: {error}") from error
