"""The outputs of a study that no one simulation gives, such as `sigma(vos)` or `lowest(gain)`."""

from collections.abc import Collection

from pipeline.errors import UserError
from pipeline.study.schema import StudyFile
from pipeline.study.study import Study
from pipeline.text.formula import at_key
from pipeline.text.statistics import (
    OVER_CORNERS,
    StatisticalFormula,
    has_statistic,
    written_out,
)


def statistical_texts(file: StudyFile) -> dict[str, str]:
    """Each such formula by lower-case name, with the earlier ones written out within it."""
    texts: dict[str, str] = {}
    for name, entry in (file.measures | file.outputs).items():
        with at_key(name):
            if has_statistic(text := written_out(entry.formula or "", texts)):
                texts[name.lower()] = text
    return texts


def statistical_formulas(file: StudyFile, known: Collection[str]) -> dict[str, StatisticalFormula]:
    formulas = {}
    for name, text in statistical_texts(file).items():
        with at_key(name):
            formulas[name] = StatisticalFormula(text, known)
    return formulas


def without_statistical(file: StudyFile) -> StudyFile:
    names = statistical_texts(file)
    return file.model_copy(
        update={
            table: {k: entry for k, entry in getattr(file, table).items() if k.lower() not in names}
            for table in ("measures", "outputs")
        }
    )


def needs_corners(file: StudyFile) -> bool:
    return any(has_statistic(text, OVER_CORNERS) for text in statistical_texts(file).values())


def refuse_constant(study: Study) -> None:
    """Refuse to tabulate a statistic that has nothing to vary over."""
    for name, formula in study.statistical.items():
        for statistic in formula.every_statistic():
            if statistic.kind in OVER_CORNERS and not study.corners:
                raise UserError(f"{name}: {statistic.name} needs a [corners] table in the study")
            if statistic.kind not in OVER_CORNERS and not (study.draws or study.is_random):
                raise UserError(
                    f"{name}: {statistic.name} needs random draws, but the deck has none, or they "
                    "are switched off; on sky130, use a section such as tt_mm"
                )
