"""The conditions that one design is put through."""

import itertools
import math
from collections.abc import Mapping, Sequence

from pipeline.errors import UserError
from pipeline.text.numbers import format_number
from sampling import Point, Value

MAX_CORNERS = 10_000


def combinations(corners: Mapping[str, Sequence[Value]]) -> list[dict[str, Value]]:
    """Each value of each name with all others; with no names, one corner that sets nothing."""
    if math.prod(map(len, corners.values())) > MAX_CORNERS:
        raise UserError(f"the corners may make at most {MAX_CORNERS:,} combinations")
    return [dict(zip(corners, each, strict=True)) for each in itertools.product(*corners.values())]


def spelled(value: Value) -> str:
    return value if isinstance(value, str) else format_number(value)


def described(corner: Point) -> str:
    return " ".join(f"{name}={spelled(value)}" for name, value in corner.items()) or "nominal"
