"""The study file as written: its tables and keys, and nothing else."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from pipeline.errors import UserError
from pipeline.study.entries import Expression, Line, Number, Section, Values, VariableEntry, Word
from pipeline.study.output_entries import CheckEntry, OutputEntry

FORMAT = 1
MAX_BYTES = 2**20
MAX_ENTRIES = 1000
# The TOML reader's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(r"""(?<![\w\\-])(?:(?:[\w-]++|"(?:[^"\\]|\\.)*+"|'[^']*+')\s*+\.\s*+){20}""")


def _switch(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


class WidthEntry(Section):
    device: Word
    type: Literal["n", "p"]
    id: Expression
    vgs: Expression
    vds: Expression
    vsb: Expression = "0"
    start: Annotated[Number, Field(gt=0)] = 10e-6


class BenchEntry(Section):
    deck: Line
    analyses: list[Line] = []


class SimulatorEntry(Section):
    options: dict[Word, Annotated[Word, BeforeValidator(_switch)]] = {}
    compatibility: Word | None = None
    timeout: Annotated[Number, Field(gt=0)] | None = None


class StudyFile(Section):
    format: int = FORMAT
    help: str = ""
    variables: Annotated[dict[str, VariableEntry], Field(max_length=MAX_ENTRIES)] = {}
    corners: Annotated[dict[str, Values], Field(max_length=MAX_ENTRIES)] = {}
    mc: Annotated[int, Field(ge=3, le=100_000)] | None = None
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
    """One `--vary NAME=LOW:HIGH[:SCALE]` or `--vary NAME=A,B`."""
    name, _, span = argument.partition("=")
    try:
        return name.strip(), VariableEntry.model_validate(span)
    except ValidationError as error:
        raise UserError(f"--vary {argument}: {_explain(error)}") from None


def read_corner(argument: str) -> tuple[str, list[str]]:
    """One `--corner NAME=A,B`."""
    name, _, values = argument.partition("=")
    try:
        return name.strip(), TypeAdapter(Values).validate_python(values)
    except ValidationError:
        raise UserError(f"{argument}: write NAME=VALUE or NAME=A,B, as in temp=-40,125") from None


def _keys(section: type[Section]) -> set[str]:
    return set(section.model_fields).union(*map(_keys, section.__subclasses__()))


def _suggestion(key: str) -> str:
    keys = _keys(Section)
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
