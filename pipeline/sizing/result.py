"""A sized design, as data and as files."""

import json
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.report.frame import render_page
from pipeline.sizing import showing
from pipeline.sizing.tradeoff import Tradeoff
from pipeline.store.designs import FORMAT
from pipeline.store.folder import claim, refuse_users_files, write_files
from pipeline.text.numbers import format_number


@dataclass(frozen=True)
class SpecResult:
    spec: str
    value: float | None  # of its side that varies, in SPICE, at its worst corner
    unit: str
    met: bool
    corner: dict[str, Any]
    binds: bool
    cost: float | None  # the objective's loss for each unit by which the bound is tightened


@dataclass(frozen=True)
class CornerResult:
    conditions: dict[str, Any]
    simulated: dict[str, float]
    met: bool


@dataclass(frozen=True, repr=False)
class Sized:
    """The best design that meets the specs in SPICE or, if `met` is false, the nearest."""

    name: str
    source: dict[str, Any]  # the study, and the --vary arguments
    met: bool
    confirmed: str  # over what
    design: dict[str, float]
    simulated: dict[str, float]  # at the corner that is most like the deck
    simulated_at: dict[str, Any]  # that corner
    predicted: dict[str, float]  # by the saved equations
    corrected: dict[str, float]  # by local models of the designs before this one
    specs: list[SpecResult]
    goal: str | None
    objective: float | None  # at its worst corner
    objective_unit: str
    parameters: dict[str, float]  # the `.param` values that make the design
    limits: dict[str, str]
    binding_checks: list[str]
    corners: list[CornerResult]
    sigma: dict[str, float]
    yield_: dict[str, float] | None
    conflict: list[str]
    faults: list[str]  # failed checks, and outputs with no value
    simulations: int
    stored: int  # rows that the store held before
    settled: bool  # it ended because it had stopped gaining
    interrupted: bool
    progress: list[tuple[int, float]]  # simulations so far, and the objective, at each gain
    units: dict[str, str]
    digests: dict[str, str]  # of the decks, by which a reader sees that they have changed
    decks: dict[str, str]  # file name -> text
    tradeoff: Tradeoff | None = None

    def verdict(self) -> str:
        return showing.verdict(self)

    def report(self) -> str:
        """The tables and the notes, as plain text."""
        return "\n\n".join([*map(showing.text_table, showing.tables(self)), *showing.notes(self)])

    def __repr__(self) -> str:
        return f"{self.report()}\n\n{self.verdict()}"

    def _repr_html_(self) -> str:
        notes = (f"<p>{escape(note)}</p>" for note in [self.verdict(), *showing.notes(self)])
        return "".join([*notes, *map(showing.html_table, showing.tables(self))])

    def include(self) -> str:
        """The design as `.param` lines. What is no parameter is in a comment."""
        lines = [f"* {' '.join(self.verdict().split())}"]
        lines += (f".param {name}={format_number(v)}" for name, v in self.parameters.items())
        others = {n: v for n, v in self.design.items() if n.lower() not in self.parameters}
        lines += (f"* {name} = {format_number(value)}" for name, value in others.items())
        return "\n".join(lines) + "\n"

    def html(self) -> str:
        return render_page("pipeline.sizing", "sized.html", sized=self, showing=showing)

    def save(self, path: str | Path) -> list[Path]:
        """Write the JSON file, and beside it the `.inc`, the report and a folder of decks.

        Returns the decks' paths.
        """
        path = Path(path)
        prepare_output(path)
        decks = {f"{path.stem}_decks/{name}": text for name, text in self.decks.items()}
        data = {"format": FORMAT, **asdict(self), "decks": list(decks)}
        data["yield"] = data.pop("yield_")
        texts = dict(zip(_beside(path), (self.include(), self.html()), strict=True))
        texts[path.name] = json.dumps(data, indent=2, allow_nan=False) + "\n"
        with claim(path.parent):
            write_files(path.parent, decks | texts, overwrite=[path.name, *_first_decks(path)])
        return [path.parent / name for name in decks]


def prepare_output(path: Path) -> None:
    """Refuse to replace anything but an earlier result."""
    if path.exists() and _earlier(path) is None:
        raise UserError(f"{path} exists, and is not a result of `size`; give another --out")
    if path.name in _beside(path):
        raise UserError(f"--out names the JSON file, as in {path.with_suffix('.json')}")
    refuse_users_files(path.parent, _beside(path))


def _beside(path: Path) -> list[str]:
    return [f"{path.stem}.inc", f"{path.stem}.html"]


def _earlier(path: Path) -> dict[str, Any] | None:
    """The result in this file; None if it holds something else."""
    try:
        data = json.loads(path.read_bytes() or b"{}")
        return data if data == {} or {"simulated", "design"} <= data.keys() else None
    except (OSError, ValueError, AttributeError, RecursionError):
        return None


def _first_decks(path: Path) -> list[str]:
    """Format 1 kept no hashes of its decks, only their names."""
    earlier = _earlier(path) or {}
    return earlier.get("decks", []) if earlier.get("format") == 1 else []
