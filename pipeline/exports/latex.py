"""An `align*` environment a target, for LaTeX with amsmath."""

from caffeine.latex import LatexNotation, aligned
from caffeine.model import Model
from pipeline.exports.names import comments
from pipeline.store.models import SavedModels


def write(saved: SavedModels, models: dict[str, Model]) -> str:
    names = [item.name for item in saved.inputs] + list(models)
    labels = {name: " ".join(name.split()) for name in names}
    header = "".join(f"% {line}\n" for line in comments(saved, models, labels))
    return header + "".join(
        _equation(target, saved.target(target).unit, model) for target, model in models.items()
    )


def _equation(target: str, unit: str, model: Model) -> str:
    body = aligned(LatexNotation.lines(target, model.names, model.parts), [unit])
    return f"\\begin{{align*}}\n{body}\n\\end{{align*}}\n"
