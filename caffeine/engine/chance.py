"""Random draws inside kernels. The generator is always the last argument."""

import numpy as np

from caffeine.engine.kernel import kernel

Random = np.random.Generator


@kernel
def below(count: int, rng: Random) -> int:
    return int(rng.random() * count)


@kernel
def chance(odds: float, rng: Random) -> bool:
    return bool(rng.random() < odds)


@kernel
def between(ends: tuple[float, float], rng: Random) -> float:
    return float(ends[0] + (ends[1] - ends[0]) * rng.random())
