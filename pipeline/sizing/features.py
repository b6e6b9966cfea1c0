"""What local models see of a design: each variable, and each device's strength, m*W/L.

Bias points follow the strengths far more than the sizes apart, so a model that has them learns
its slopes from fewer designs. Devices are guessed from names; a wrong guess is only a feature
that the models learn to ignore.
"""

import re

import numpy as np

from pipeline.sizing.cube import Cube

STRENGTH, PART = 1.4, 0.5  # the weights of a strength, and of each size that is in one
_WIDTH = re.compile("width|w")
_POWERS = {"l": -1, "length": -1, "m": 1, "nf": 1, "mult": 1}


def features(cube: Cube) -> np.ndarray:
    """A matrix (variable, feature), by which to multiply offsets in the cube."""
    strengths = [_strength(cube, powers) for powers in _devices(cube.names)]
    is_part = np.any([np.zeros(len(cube)), *strengths], axis=0)
    return np.column_stack([np.diag(np.where(is_part, PART, 1)), *strengths])


def _devices(names: list[str]) -> list[dict[str, int]]:
    """Names that differ only as w1, l1 and m1 do, each with its power."""
    devices = []
    for name in names:
        for match in _WIDTH.finditer(name):
            before, after = name[: match.start()], name[match.end() :]
            kin = {before + word + after: power for word, power in _POWERS.items()}
            if kin := {other: power for other, power in kin.items() if other in names}:
                devices.append({name: 1, **kin})
    return devices


def _strength(cube: Cube, powers: dict[str, int]) -> np.ndarray:
    slopes = np.array([powers.get(name, 0) for name in cube.names]) * cube.stretches
    return STRENGTH * slopes / np.linalg.norm(slopes)
