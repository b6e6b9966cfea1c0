"""`models.json`: every output's front as plain, versioned data. Loading it runs no code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from caffeine.chain import read_model
from caffeine.model import Model
from caffeine.scale import Scale
from pipeline.errors import UserError
from pipeline.store.condition import Condition
from pipeline.store.files import MODELS_FILE, reading, versioned
from pipeline.store.indicators import indicators, numeric_inputs
from pipeline.store.origin import Origin, Selection
from pipeline.text.names import find_name
from pipeline.text.wording import listing
from sampling import Variable

FORMAT = 2
MAX_BYTES = 200 * 2**20
PARTIAL_FILE = "models.partial.json"  # the searches that a run has finished, until it ends


def _as_model(data: Any) -> Model:
    return data if isinstance(data, Model) else read_model(data)


class Misses(BaseModel):
    """How far predictions fell from unseen rows, in the terms of `Target.scale`."""

    rows: int
    median: float
    p90: float
    worst: float
    estimated: bool = False  # from held-out training rows, for want of test rows


class Equation(BaseModel):
    """A model and its errors on unseen rows."""

    text: str  # for people; never read back
    test_error: float | None = None  # root mean square, as a fraction of the training range
    worst_error: float | None = None
    inside: Misses | None = None  # on the test rows that meet the condition
    edges: Misses | None = None  # on the rows of edge.csv that do
    model: Annotated[Model, PlainValidator(_as_model), PlainSerializer(lambda m: m.to_dict())]


class Textbook(BaseModel):
    """An equation over device quantities, or one whose units balance."""

    equation: Equation | None
    meaning: str  # a sentence; without an equation, why not
    levers: dict[str, float] = {}  # the output's change for an e-fold of each quantity
    quantities: list[Variable] = []  # those that it uses besides the inputs


class OwnFormula(BaseModel):
    """The user's formula, with its constants fitted."""

    equation: Equation
    written: str
    constants: dict[str, float] = {}  # the named ones


class Target(BaseModel):
    """An output and its front, simplest first. Equations are numbered from 1."""

    name: str
    unit: str = ""
    span: float  # the range of the training values
    train_rows: int
    test_rows: int
    short: int
    best: int
    front: list[Equation]
    inputs: list[Variable] = []  # the file's, if none are given
    scale: Scale = Scale()  # if relative, a miss is a fraction of the value; else in the unit
    useful: bool = True  # False if nothing does much better than a constant
    complete: bool = True  # False if its search was interrupted
    condition: Condition | None = None
    textbook: Textbook | None = None
    formula: OwnFormula | None = None
    landmarks: dict[str, list[FiniteFloat]] = {}  # training rows that show where the data lie
    origin: Origin | None = None  # None in format 1
    options: dict[str, Any] = {}  # of the search

    @model_validator(mode="after")
    def _check_numbers(self) -> Self:
        if not all(1 <= number <= len(self.front) for number in (self.short, self.best)):
            raise ValueError("short and best must be numbers of equations on the front")
        if len({len(values) for values in self.landmarks.values()}) > 1:
            raise ValueError("the landmarks' columns differ in length")
        return self

    def named(self) -> dict[str, Equation]:
        """Those of `textbook`, `short`, `best` and `formula` that it has."""
        found = {
            "textbook": self.textbook.equation if self.textbook else None,
            "short": self.front[self.short - 1],
            "best": self.front[self.best - 1],
            "formula": self.formula.equation if self.formula else None,
        }
        return {which: equation for which, equation in found.items() if equation}

    def equation(self, which: str | int = "best") -> Equation:
        """The equation with this name, or this number on the front."""
        named = self.named()
        numbered = {str(number): equation for number, equation in enumerate(self.front, 1)}
        if found := (named | numbered).get(str(which)):
            return found
        if which == "textbook" and self.textbook:
            raise UserError(f"{self.name} has no textbook equation: {self.textbook.meaning}")
        raise UserError(
            f"{self.name} has no model {which!r}; "
            f"choose {', '.join(sorted(named))} or a number from 1 to {len(self.front)}"
        )

    def equation_of(self, model: Model) -> Equation:
        return next(e for e in (*self.front, *self.named().values()) if e.model is model)

    @property
    def selection(self) -> Selection:
        return self.origin.selection if self.origin else Selection()

    @property
    def quantities(self) -> list[Variable]:
        return self.textbook.quantities if self.textbook else []

    def condition_of(self, model: Model) -> Condition | None:
        """The condition is on the inputs, so an equation over device quantities has none."""
        return None if any(q.name in model.inputs for q in self.quantities) else self.condition

    def needs(self, model: Model) -> list[Variable]:
        """The variables without which one of its equations gives no number."""
        condition, flags = self.condition_of(model), indicators(self.inputs)
        used = [*model.used_inputs, *(condition.inputs if condition else ())]
        names = {flags[name][0].name if name in flags else name for name in used}
        return [item for item in (*self.inputs, *self.quantities) if item.name in names]

    def check_names(self) -> None:
        variables = [*self.inputs, *self.quantities]
        known = [item.name for item in numeric_inputs(variables)]
        if len({self.name, *(item.name for item in variables)}) <= len(variables):
            raise ValueError(f"{self.name} and its inputs must each have a name of their own")
        used = {name for e in (*self.front, *self.named().values()) for name in e.model.inputs}
        used.update(self.landmarks, self.condition.inputs if self.condition else ())
        if not used.issubset(known):
            raise ValueError(f"a model of {self.name} has other inputs than the file")


class SavedModels(BaseModel):
    """`data`, `digest`, `options` and `versions` are those of the last run."""

    format: int = FORMAT
    name: str  # of the study or the table
    data: str = ""  # the absolute path of the generated folder or the table
    digest: str = ""  # of the rows that were modelled
    options: dict[str, Any] = {}  # of the search
    versions: dict[str, str] = {}
    complete: bool = True  # False if the run stopped before its last search ended
    inputs: list[Variable]  # of any target
    targets: list[Target] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len({target.name for target in self.targets}) < len(self.targets):
            raise ValueError("two targets share a name")
        for target in self.targets:
            target.inputs = target.inputs or self.inputs
            target.options = target.options or self.options
            target.check_names()
        return self

    def target(self, name: str) -> Target:
        by_name = {target.name: target for target in self.targets}
        if (found := find_name(name, by_name, without_units=True)) is None:
            raise UserError(f"there is no model of {name!r}; there are {listing(by_name, 30)}")
        return by_name[found]

    def select(self, targets: Sequence[str] = (), choices: Sequence[str] = ()) -> dict[str, Model]:
        """A model for each of `targets`. A choice is `WHICH` or `TARGET=WHICH`.

        By default the targets are all, or all that have a `textbook` or `formula` if that is asked.
        """
        pairs = [choice.rpartition("=")[::2] for choice in choices]
        which = {name and self.target(name).name: choice for name, choice in pairs}
        usual = which.get("", "best")
        able = [t for t in self.targets if usual in t.named() or t.name in which]
        everything = able if able and usual in ("textbook", "formula") else self.targets
        return {
            target.name: target.equation(which.get(target.name, usual)).model
            for target in [self.target(name) for name in targets] or everything
        }

    def used_inputs(self, models: dict[str, Model]) -> list[Variable]:
        """What these models need, each over the range that all who need it were fitted on."""
        used: dict[str, Variable] = {}
        for name, model in models.items():
            for item in self.target(name).needs(model):
                first = used.setdefault(item.name, item)
                if not first.is_text:
                    low, high = max(first.low, item.low), min(first.high, item.high)
                    used[item.name] = replace(first, low=low, high=high)
        order = {item.name: place for place, item in enumerate(self.inputs)}
        return sorted(used.values(), key=lambda item: order.get(item.name, len(order)))

    def merged_into(self, earlier: Sequence[Target]) -> "SavedModels":
        """These equations, with the earlier ones of other outputs."""
        targets = list({t.name: t for t in (*earlier, *self.targets)}.values())
        inputs = {item.name: item for target in targets for item in target.inputs}
        inputs |= {item.name: item for item in self.inputs}
        complete = self.complete and all(target.complete for target in targets)
        changes = {"targets": targets, "inputs": list(inputs.values()), "complete": complete}
        return self.model_copy(update=changes)

    def text(self) -> str:
        return self.model_copy(update={"format": FORMAT}).model_dump_json() + "\n"


def read_models(path: Path) -> SavedModels:
    """Read a `models.json`, given it or its folder."""
    path = path / MODELS_FILE if path.is_dir() else path
    if not path.exists() and (partial := path.with_name(PARTIAL_FILE)).exists():
        raise UserError(f"`model` has not finished; the outputs that it reached are in {partial}")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
    with reading(path, f"or it is not the {MODELS_FILE} of `model`"):
        return SavedModels.model_validate(versioned(path.read_bytes(), FORMAT, path))
