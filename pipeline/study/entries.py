"""What all tables of the study file share, and the entries that say what varies."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipeline.spice.sections import picks_sections
from pipeline.text.numbers import NUMBER, format_number, parse_number, refuse_ambiguous
from sampling import Scale, Variable

MAX_VALUES = 1000
_FORMS = "write a range as LOW:HIGH, with any of :log, :int and :step=STEP, or values as A,B,C"
_WORD = r"^[\w.+-]+$"


def _number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    refuse_ambiguous(value)
    return parse_number(value)


def _text(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


Number = Annotated[float, BeforeValidator(_number)]
Expression = Annotated[str, BeforeValidator(_text)]
Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f;]*\w[^\x00-\x1f;]*$", max_length=900)]
Word = Annotated[str, BeforeValidator(_text), Field(pattern=_WORD)]


def _split(values: Any) -> Any:
    if isinstance(values, str):
        values = values.split(",")
    values = values if isinstance(values, list) else [values]
    return [v.strip().replace("\N{MINUS SIGN}", "-") if isinstance(v, str) else v for v in values]


Values = Annotated[list[Word], BeforeValidator(_split), Field(min_length=1, max_length=MAX_VALUES)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


def listed(name: str, words: list[str], unit: str = "") -> Variable:
    """Numbers if all the words are, except for the names of a library's sections."""
    numbers = [word for word in words if NUMBER.fullmatch(word)]
    if picks_sections(name) or not numbers:
        return Variable.listed(name, words, unit)
    return Variable.listed(name, map(_number, words), unit)


class VariableEntry(Section):
    low: Number | None = None
    high: Number | None = None
    scale: Scale = "linear"
    step: Number | None = None
    values: Values | None = None
    unit: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return data
        # A list of two numbers could mean the ends of a range.
        is_list = isinstance(data, list) and (len(data) != 2 or not NUMBER.match(str(data[0])))
        if is_list or (isinstance(data, str) and "," in data and ":" not in data):
            return {"values": data}
        parts = [part.strip() for part in data.split(":")] if isinstance(data, str) else []
        if len(parts) < 2:
            raise ValueError(_FORMS)
        return {"low": parts[0], "high": parts[1], **_spacing(parts[2:])}

    @model_validator(mode="after")
    def _is_a_range(self) -> "VariableEntry":
        if self.values is None and (self.low is None or self.high is None):
            raise ValueError(f"{'low' if self.low is None else 'high'} is missing")
        if self.values is None:
            self.variable("").check()
        elif self.model_fields_set - {"values", "unit"}:
            raise ValueError("give either `values`, or `low` and `high`")
        elif len(set(self.values)) < 2:
            raise ValueError("list at least two values")
        return self

    def variable(self, name: str) -> Variable:
        if self.low is None or self.high is None:
            return listed(name, self.values or [], self.unit)
        return Variable(name, self.low, self.high, self.scale, self.unit, self.step)


def short_form(item: Variable) -> str:
    """The `--vary` argument that makes this variable."""
    if item.values:
        words = (text if isinstance(text, str) else format_number(text) for text in item.values)
        return f"{item.name}={','.join(words)}"
    scale = {"linear": "", "log": ":log", "integer": ":int"}[item.scale]
    step = f":step={format_number(item.step)}" if item.step else ""
    return f"{item.name}={format_number(item.low)}:{format_number(item.high)}{scale}{step}"


def _spacing(words: list[str]) -> dict[str, Any]:
    steps = [match[1] for word in words if (match := re.fullmatch(r"(?i)step\s*=(.*)", word))]
    kinds = {word.lower() for word in words if "=" not in word}
    is_whole = bool(kinds & {"int", "integer"})
    known = kinds <= {"log", "lin", "linear", "int", "integer"} and len(steps) <= 1
    if not known or len(kinds) + len(steps) != len(words):
        raise ValueError(_FORMS)
    if "log" in kinds:
        return {"scale": "log", "step": steps[0] if steps else 1.0 if is_whole else None}
    return {"scale": "integer" if is_whole else "linear", "step": steps[0] if steps else None}
