"""Design spaces, and seeded designs of experiments over them."""

from sampling.designs import DESIGNS, draw, draw_apart
from sampling.ranges import Range
from sampling.space import Point, Space
from sampling.variable import Scale, Value, Variable

__all__ = ["DESIGNS", "Point", "Range", "Scale", "Space", "Value", "Variable", "draw", "draw_apart"]
