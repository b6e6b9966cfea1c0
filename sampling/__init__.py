"""Design spaces, and seeded designs of experiments over them."""

from sampling.designs import DESIGNS, draw, draw_apart
from sampling.ranges import Range, Scale

__all__ = ["DESIGNS", "Range", "Scale", "draw", "draw_apart"]
