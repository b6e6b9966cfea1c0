"""What a reader must take in besides an equation's nodes, counted in nodes."""

from collections import Counter

from caffeine.expression import Call, Factor, Input, Power, Sum, Term, terms_in

TINY = 0.15  # A power below this is a logarithm in disguise, or nothing.
NEAR = 0.03  # A power this near a whole or a half one is that one in disguise.
_VANISHING, _SMALL = 0.06, 0.3  # A small one is that too, if it is a whole term.
_ODD, _DIGIT, _DISGUISE, _ROOT_OF_SQUARE = 1.0, 0.3, 4.0, 8.0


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
            total += _ODD + _DIGIT * (decimals - 1)
            limits = _VANISHING, TINY, _SMALL if len(term.factors) == 1 else _VANISHING
            total += _DISGUISE * sum(size < limit for limit in limits)
            total += _DISGUISE * (size > TINY and abs(size - round(2 * size) / 2) <= NEAR)
        total += _ROOT_OF_SQUARE * sum(bool(square_under(factor)) for factor in term.factors)
        exponentials = sum(isinstance(f, Call) and f.operator == "exp" for f in term.factors)
        total += _ODD * max(exponentials - 1, 0)
    return total


def square_under(factor: Factor) -> Term | None:
    """In sqrt((a - b)**2*c), or sqrt((a - b)**2 + 0.01), the term that holds the square."""
    if isinstance(factor, Power) and factor.exponent > 0 and factor.exponent % 1:
        match [term for term in factor.base.terms if term.factors]:
            case [term] if term.weight > 0:
                squares = (
                    f for f in term.factors if not isinstance(f, Call) and f.exponent % 2 == 0
                )
                if any(isinstance(f, Power) or factor.base.terms == (term,) for f in squares):
                    return term
    return None
