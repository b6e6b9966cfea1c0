"""The entries of the study file that say what is measured and checked."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from pipeline.study.entries import Expression, Line, Number, Section, Word


class FormulaEntry(Section):
    """A table for which plain text may stand, as its `formula`."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"formula": data} if isinstance(data, str) else data


class OutputEntry(FormulaEntry):
    formula: Expression | None = None
    measure: str | None = None
    of: Line | None = None
    after: Line | None = None
    bench: str | None = None
    unit: str | None = None
    at: Expression | None = None
    start: Expression | None = None
    stop: Expression | None = None
    low: Expression | None = None
    high: Expression | None = None
    step: Expression | None = None
    tolerance: Expression | None = None
    sign: Expression | None = None
    gain: Expression | None = None
    edge: Literal["rise", "fall"] | None = None
    level: Expression | None = None
    after_level: Expression | None = None
    fundamental: Expression | None = None
    harmonics: Expression | None = None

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
        given = self.model_dump(exclude=others, exclude_none=True)
        return given | ({"edge": "1" if self.edge == "rise" else "-1"} if self.edge else {})


class CheckEntry(FormulaEntry):
    formula: str | None = None
    saturated: list[Word] = []
    margin: Number = 0.0
    off: Annotated[Number, Field(lt=0)] | None = None
    bench: str | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> "CheckEntry":
        if (self.formula is None) != bool(self.saturated):
            raise ValueError("give either a formula or `saturated`")
        return self
