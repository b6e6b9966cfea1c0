"""Equations in other languages. Each format is a module with a `write(program)`."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.errors import UserError

if TYPE_CHECKING:
    from caffeine.model import Model
    from pipeline.store.models import SavedModels

FORMATS = ("python", "latex", "spice", "spice-func", "spice-subckt", "veriloga")
WITH_PORTS = ("spice-subckt", "veriloga")


def export_models(
    saved: "SavedModels", models: "dict[str, Model]", format: str, ports: Sequence[str] = ()
) -> str:
    """The text of a file that holds `models`, which `saved.select` gave.

    `ports` names the inputs that are to follow a node's voltage.
    """
    from pipeline.exports.program import Program

    if format not in FORMATS:
        raise UserError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    if ports and format not in WITH_PORTS:
        raise UserError(f"only the formats {' and '.join(WITH_PORTS)} have ports")
    module = importlib.import_module(f"pipeline.exports.{format.replace('-', '_')}")
    return module.write(Program.of(saved, models, ports))
