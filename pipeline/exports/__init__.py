"""Equations in other languages. Each format is a module with a `write(saved, models)`."""

import importlib
from typing import TYPE_CHECKING

from pipeline.errors import UserError

if TYPE_CHECKING:
    from caffeine.model import Model
    from pipeline.store.models import SavedModels

FORMATS = ("python", "latex", "spice", "veriloga")


def export_models(saved: "SavedModels", models: "dict[str, Model]", format: str) -> str:
    """The text of a file that holds `models`, which `saved.select` gave."""
    if format not in FORMATS:
        raise UserError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    return importlib.import_module(f"pipeline.exports.{format}").write(saved, models)
