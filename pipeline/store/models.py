"""`models.json`: every output's front as plain, versioned data. Loading it runs no code."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)

from caffeine.model import Model
from pipeline.errors import UserError
from pipeline.store.dataset import Input
from pipeline.store.files import MODELS_FILE, check_format, write_text
from pipeline.text.names import find_name
from pipeline.text.wording import listing

FORMAT = 1
MAX_BYTES = 200 * 2**20


def _as_model(data: Any) -> Model:
    return data if isinstance(data, Model) else Model.from_dict(data)


class Equation(BaseModel):
    """A model on a front. Its errors are on the test rows, as fractions of the training range."""

    text: str  # for people; never read back
    test_error: float | None = None  # root mean square
    worst_error: float | None = None
    model: Annotated[Model, PlainValidator(_as_model), PlainSerializer(lambda m: m.to_dict())]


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

    @model_validator(mode="after")
    def _check_numbers(self) -> Self:
        if not all(1 <= number <= len(self.front) for number in (self.short, self.best)):
            raise ValueError("short and best must be numbers of equations on the front")
        return self

    def equation(self, which: str | int = "best") -> Equation:
        """The equation called `best` or `short`, or the one with this number."""
        numbers = {str(number): number for number in range(1, len(self.front) + 1)}
        number = (numbers | {"best": self.best, "short": self.short}).get(str(which))
        if number is None:
            raise UserError(
                f"{self.name} has no model {which!r}; "
                f"choose best, short or a number from 1 to {len(self.front)}"
            )
        return self.front[number - 1]


class SavedModels(BaseModel):
    format: int = FORMAT
    name: str  # of the study or the table
    data: str = ""  # the absolute path of the generated folder or the table
    digest: str = ""  # of the rows that were modelled
    options: dict[str, Any] = {}  # of the search
    versions: dict[str, str] = {}
    complete: bool = True  # False if the run stopped before its last search ended
    inputs: list[Input]
    targets: list[Target] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        inputs = [item.name for item in self.inputs]
        names = inputs + [target.name for target in self.targets]
        if len(set(names)) < len(names):
            raise ValueError("two inputs or targets share a name")
        for target in self.targets:
            if any(list(equation.model.inputs) != inputs for equation in target.front):
                raise ValueError(f"a model of {target.name} has other inputs than the file")
        return self

    def target(self, name: str) -> Target:
        by_name = {target.name: target for target in self.targets}
        if (found := find_name(name, by_name, without_units=True)) is None:
            raise UserError(f"there is no model of {name!r}; there are {listing(by_name, 30)}")
        return by_name[found]

    def select(self, targets: Sequence[str] = (), choices: Sequence[str] = ()) -> dict[str, Model]:
        """A model for each of `targets` (default: all). A choice is `WHICH` or `TARGET=WHICH`."""
        pairs = [choice.rpartition("=")[::2] for choice in choices]
        which = {name and self.target(name).name: choice for name, choice in pairs}
        chosen = [self.target(name) for name in targets] or self.targets
        return {
            target.name: target.equation(which.get(target.name, which.get("", "best"))).model
            for target in chosen
        }

    def used_inputs(self, models: dict[str, Model]) -> list[Input]:
        used = {name for model in models.values() for name in model.used_inputs}
        return [item for item in self.inputs if item.name in used]


def read_models(path: Path) -> SavedModels:
    """Read a `models.json`, given it or its folder."""
    path = path / MODELS_FILE if path.is_dir() else path
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        data = json.loads(path.read_bytes())
        check_format(data["format"], FORMAT, path)
        return SavedModels.model_validate(data)
    except UserError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "top"
        raise UserError(f"{path} is damaged at {place}: {first['msg']}") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise UserError(f"{path} is damaged, or is not the {MODELS_FILE} of `model`") from error


def write_models(path: Path, models: SavedModels) -> None:
    write_text(path, models.model_dump_json() + "\n")
