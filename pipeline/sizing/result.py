"""A sized design: as data, as text, as a table in a notebook, and as files."""

import json
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path

from filelock import FileLock

from pipeline.errors import UserError
from pipeline.store.files import write_text
from pipeline.text.wording import count, quantity

FORMAT = 1
Cells = list[list[str]]  # the first row is the header


@dataclass(frozen=True)
class SpecResult:
    spec: str
    value: float | None  # of its side that varies, in SPICE
    unit: str
    met: bool


@dataclass(frozen=True, repr=False)
class Sized:
    """The best design that meets the specs in SPICE or, if `met` is false, the nearest."""

    met: bool
    design: dict[str, float]
    simulated: dict[str, float]
    predicted: dict[str, float]  # by the equations alone
    corrected: dict[str, float]  # with the corrections, just before this design was simulated
    specs: list[SpecResult]
    goal: str | None
    objective: float | None
    conflict: list[str]  # specs that the corrected equations cannot meet together
    faults: list[str]  # failed checks, and outputs with no value
    simulations: int
    interrupted: bool
    units: dict[str, str]
    decks: dict[str, str]  # file name -> text

    def verdict(self) -> str:
        runs = count(self.simulations, "simulation")
        if self.met:
            return f"SPICE confirms every spec and validity check, after {runs}"
        text = f"no design met the specs in {runs}"
        if len(self.conflict) > 1:
            return f"{text}: these conflict within the ranges: {'; '.join(self.conflict)}"
        if self.conflict:
            return f"{text}: {self.conflict[0]} is out of reach within the ranges"
        missed = [spec.spec for spec in self.specs if not spec.met]
        return f"{text}: the nearest fails on {'; '.join(missed + self.faults) or self.goal}"

    def _tables(self) -> list[Cells]:
        def show(values: dict[str, float], name: str) -> str:
            return _shown(values.get(name), self.units[name])

        design = [[name, _shown(value, self.units[name], 6)] for name, value in self.design.items()]
        columns = self.predicted, self.corrected, self.simulated
        names = [name for name in self.units if name not in self.design]
        outputs = [[name, *(show(column, name) for column in columns)] for name in names]
        goals = [[s.spec, _shown(s.value, s.unit), "yes" if s.met else "NO"] for s in self.specs]
        goals += [[self.goal, _shown(self.objective), ""]] if self.goal else []
        return [
            [["design" if self.met else "nearest design", "value"], *design],
            [["output", "equation", "corrected", "SPICE"], *outputs],
            [["spec", "SPICE", "met"], *goals],
        ]

    def report(self) -> str:
        """The tables and the faults, as plain text."""
        return "\n\n".join([*map(_text_table, self._tables()), *self.faults])

    def __repr__(self) -> str:
        return f"{self.report()}\n\n{self.verdict()}"

    def _repr_html_(self) -> str:
        notes = (f"<p>{escape(note)}</p>" for note in [self.verdict(), *self.faults])
        return "".join([*notes, *map(_html_table, self._tables())])

    def save(self, path: str | Path) -> list[Path]:
        """Write the JSON file, and the decks into a folder beside it. Returns the decks' paths."""
        path = Path(path)
        folder = prepare_output(path)
        data = {"format": FORMAT, **asdict(self)}
        data["decks"] = [f"{folder.name}/{name}" for name in self.decks]
        folder.mkdir(exist_ok=True)
        with FileLock(folder / ".lock"):
            for name, text in self.decks.items():
                write_text(folder / name, text)
            write_text(path, json.dumps(data, indent=2, allow_nan=False) + "\n")
        return [folder / name for name in self.decks]


def prepare_output(path: Path) -> Path:
    """Refuse to replace anything but an earlier result. Returns the folder for the decks."""
    if path.exists() and not (path.is_file() and _is_replaceable(path)):
        raise UserError(f"{path} exists, and is not a result of `size`; give another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{path.stem}_decks")


def _is_replaceable(path: Path) -> bool:
    try:
        return not path.stat().st_size or "simulated" in json.loads(path.read_bytes())
    except (ValueError, TypeError, RecursionError):
        return False


def _shown(value: float | None, unit: str = "", digits: int = 5) -> str:
    return "–" if value is None else quantity(value, unit, digits)


def _text_table(rows: Cells) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _html_table(rows: Cells) -> str:
    tags = ["th"] + ["td"] * (len(rows) - 1)
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
