"""Symbolic regression in canonical form.

Models need NumPy alone. `CaffeineRegressor` loads scikit-learn and Numba, on first use.
"""

from typing import TYPE_CHECKING, Any

from caffeine.front import Front
from caffeine.model import ExtrapolationWarning, Model, relative_error
from caffeine.scale import Scale
from caffeine.tube import Tube

if TYPE_CHECKING:
    from caffeine.regressor import CaffeineRegressor

__all__ = [
    "CaffeineRegressor",
    "ExtrapolationWarning",
    "Front",
    "Model",
    "Scale",
    "Tube",
    "relative_error",
]


def __getattr__(name: str) -> Any:
    if name == "CaffeineRegressor":
        from importlib import import_module

        return import_module("caffeine.regressor").CaffeineRegressor
    raise AttributeError(f"module 'caffeine' has no attribute {name!r}")
