"""Equations that nest products and sums of positive columns, fitted in logarithms with NumPy.

They cannot fail to be finite, and can be held to consistent units. `search` finds such an
equation with whole exponents; `laws` and `cascade` build the steps of a chain with free ones.
"""

from caffeine.products.equations import consistent_equation

__all__ = ["consistent_equation"]
