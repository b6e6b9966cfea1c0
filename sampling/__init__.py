"""Design spaces, and seeded designs of experiments over them."""

from sampling.designs import DESIGNS
from sampling.space import Point, Space
from sampling.variable import Scale, Value, Variable

__all__ = ["DESIGNS", "Point", "Scale", "Space", "Value", "Variable"]
