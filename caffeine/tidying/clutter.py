"""What a reader must take in besides an equation's nodes, counted in nodes."""

from collections import Counter

from caffeine.expression import Call, Input, Power, Sum, Term, terms_in

TINY = 0.15  # A power below this is a logarithm in disguise, or nothing.
_ODD, _DIGIT, _TINY_POWER, _NESTED_POWER = 1.0, 0.3, 3.0, 1.0


def is_simple(exponent: float) -> bool:
    return exponent % 0.5 == 0


def odd_powers(term: Term) -> list[Input | Power]:
    return [f for f in term.factors if not isinstance(f, Call) and not is_simple(f.exponent)]


def settled_exponents(expression: Sum) -> set[float]:
    """The magnitudes to hold in a retuning: whole, half, or shared within a term."""
    settled = set()
    for term in terms_in(expression):
        sizes = Counter(abs(f.exponent) for f in term.factors if not isinstance(f, Call))
        settled |= {size for size, uses in sizes.items() if uses > 1 or is_simple(size)}
    return settled


def clutter(expression: Sum) -> float:
    """An exponent that several factors share is read once."""
    total = 0.0
    for term in terms_in(expression):
        for size in {abs(factor.exponent) for factor in odd_powers(term)}:
            decimals = len(f"{size:.6f}".rstrip("0").partition(".")[2])
            total += _ODD + _DIGIT * (decimals - 1) + _TINY_POWER * (size < TINY)
        total += _NESTED_POWER * sum(map(is_root_of_product, term.factors))
    return total


def is_root_of_product(factor: object) -> bool:
    """Such as sqrt(a**2*b), which stays unspread only because a may be negative."""
    return isinstance(factor, Power) and len(factor.base.terms) == 1 and factor.exponent % 1 != 0
