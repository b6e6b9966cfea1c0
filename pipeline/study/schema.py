"""The study file as written: its tables and keys, and nothing else."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pipeline.errors import UserError
from pipeline.text.numbers import parse_number
from sampling import Range, Scale

FORMAT = 1
MAX_BYTES = 2**20
MAX_ENTRIES = 1000
# The TOML reader's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(r"""(?<![\w\\-])(?:(?:[\w-]++|"(?:[^"\\]|\\.)*+"|'[^']*+')\s*+\.\s*+){20}""")
_SCALES = {"lin": "linear", "int": "integer"}


def _number(value: Any) -> Any:
    return parse_number(value) if isinstance(value, str) else value


def _text(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


def _switch(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Number = Annotated[float, BeforeValidator(_number)]
Expression = Annotated[str, BeforeValidator(_text)]
Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f;]*\w[^\x00-\x1f;]*$", max_length=900)]
Word = Annotated[str, BeforeValidator(_text), Field(pattern=r"^[\w.+-]+$")]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class VariableEntry(Table):
    low: Number
    high: Number
    scale: Scale = "linear"
    unit: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return data
        parts = [part.strip() for part in data.split(":")] if isinstance(data, str) else []
        if len(parts) not in (2, 3):
            raise ValueError("write a range as LOW:HIGH, LOW:HIGH:log or LOW:HIGH:int")
        scale = parts[2].lower() if parts[2:] else "linear"
        return {"low": parts[0], "high": parts[1], "scale": _SCALES.get(scale, scale)}

    @model_validator(mode="after")
    def _is_a_range(self) -> "VariableEntry":
        Range(self.low, self.high, self.scale)
        return self


class WidthEntry(Table):
    device: Word
    type: Literal["n", "p"]
    id: Expression
    vgs: Expression
    vds: Expression
    vsb: Expression = "0"
    start: Annotated[Number, Field(gt=0)] = 10e-6


class BenchEntry(Table):
    deck: Line
    analyses: list[Line] = []


class FormulaEntry(Table):
    """A table for which plain text may stand, as its `formula`."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"formula": data} if isinstance(data, str) else data


class OutputEntry(FormulaEntry):
    formula: Expression | None = None
    measure: str | None = None
    of: Line | None = None
    bench: str | None = None
    unit: str | None = None
    at: Expression | None = None
    start: Expression | None = None
    stop: Expression | None = None
    low: Expression | None = None
    high: Expression | None = None
    step: Expression | None = None
    tolerance: Expression | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> "OutputEntry":
        if self.formula is not None and self.model_fields_set <= {"formula", "unit"}:
            return self
        if self.formula is None and self.measure and self.of:
            return self
        raise ValueError("give either `formula`, or `measure` and `of`")

    @property
    def settings(self) -> dict[str, str]:
        others = {"formula", "measure", "of", "bench", "unit"}
        return self.model_dump(exclude=others, exclude_none=True)


class CheckEntry(FormulaEntry):
    formula: str | None = None
    saturated: list[Word] = []
    margin: Number = 0.0
    bench: str | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> "CheckEntry":
        if (self.formula is None) != bool(self.saturated):
            raise ValueError("give either a formula or `saturated`")
        return self


class SimulatorEntry(Table):
    options: dict[Word, Annotated[Word, BeforeValidator(_switch)]] = {}
    compatibility: Word | None = None
    timeout: Annotated[Number, Field(gt=0)] | None = None


class StudyFile(Table):
    format: int = FORMAT
    help: str = ""
    variables: Annotated[dict[str, VariableEntry], Field(max_length=MAX_ENTRIES)] = {}
    parameters: Annotated[dict[str, Expression], Field(max_length=MAX_ENTRIES)] = {}
    widths: Annotated[dict[str, WidthEntry], Field(max_length=MAX_ENTRIES)] = {}
    benches: Annotated[dict[Word, BenchEntry], Field(min_length=1, max_length=100)]
    measures: Annotated[dict[str, OutputEntry], Field(max_length=MAX_ENTRIES)] = {}
    outputs: Annotated[dict[str, OutputEntry], Field(max_length=MAX_ENTRIES)] = {}
    checks: Annotated[dict[str, CheckEntry], Field(max_length=MAX_ENTRIES)] = {}
    simulator: SimulatorEntry = SimulatorEntry()


def read_study_file(path: Path) -> StudyFile:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of 1 MB for a study file")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
        if _DEEP_KEY.search(text):
            raise RecursionError
        data = tomllib.loads(text)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UserError(f"{path} nests too deeply") from None
    except ValueError as error:
        hint = '; text and numbers with a suffix need plain quotes, as in "10u"'
        is_about_value = str(error).startswith(("Invalid value", "Expected newline", "Unclosed"))
        raise UserError(f"{path}: {error}{hint * is_about_value}") from None
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise UserError(f"{path} has format {data['format']}; upgrade caffeine-spice to read it")
    try:
        return StudyFile.model_validate(data)
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error)}") from None


def read_vary(argument: str) -> tuple[str, VariableEntry]:
    """One `--vary NAME=LOW:HIGH[:SCALE]`."""
    name, _, span = argument.partition("=")
    try:
        return name.strip(), VariableEntry.model_validate(span)
    except ValidationError as error:
        raise UserError(f"--vary {argument}: {_explain(error)}") from None


def _suggestion(key: str) -> str:
    keys = {name for table in Table.__subclasses__() for name in table.model_fields}
    close = difflib.get_close_matches(key.lower(), keys - {key}, n=1, cutoff=0.7)
    return f" (did you mean {close[0]}?)" if close else ""


def _explain(error: ValidationError) -> str:
    """The first few faults with their keys; unknown keys first, since a typo causes the rest."""
    plain = {
        "extra_forbidden": "unknown key",
        "missing": "missing",
        **dict.fromkeys(("model_type", "dict_type"), "should be a table"),
        "list_type": 'should be a list, as in ["a", "b"]',
        "string_pattern_mismatch": "is empty, or has characters that cannot go in a deck",
    }
    messages = []
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:3]:
        text = plain.get(fault["type"], re.sub("^Value error, ", "", fault["msg"]))
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            text += _suggestion(str(fault["loc"][-1]))
        messages.append(f"{key}: {text}" if key else text)
    return "; ".join(messages)
