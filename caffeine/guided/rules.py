"""Which trees the user allows."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.limits import Limits, is_allowed
from caffeine.engine.search import Settings
from caffeine.engine.tree import Tree, end
from caffeine.expression import Call, Sum, factors_in
from caffeine.operators import FIXED_POWERS, IS_OPERATOR, KINDS, OPERATORS, POW, SINH

DEFAULT_OPERATORS = ("power", "log", "exp", "max", "min")
# Where exponents are tuned, they start from these.
USUAL_EXPONENTS = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)
DEFAULT_DEPTH = 2
DEFAULT_TERMS = 20


class Rules(NamedTuple):
    exponents: np.ndarray  # Those of inputs; with `any_exponent`, only to start from.
    any_exponent: bool
    powers: np.ndarray  # Those of sums, likewise.
    any_power: bool
    allowed: np.ndarray  # (KINDS,) bool
    menu: np.ndarray  # Operators to draw from, repeated by their odds.
    limits: Limits

    def up_to(self, size: int) -> "Rules":
        return self._replace(limits=self.limits._replace(size=min(size, self.limits.size)))


def rules_of(settings: Settings) -> Rules:
    names = settings.operators
    if names is None:
        factors = factors_in(settings.start or Sum(()))
        called = [factor.operator for factor in factors if isinstance(factor, Call)]
        names = tuple(dict.fromkeys([*DEFAULT_OPERATORS, *called]))
    powers = [power for name, power in FIXED_POWERS.items() if name in names or "power" in names]
    menu = [OPERATORS[name].kind for name in names if name in OPERATORS]
    menu += [POW] * min(len(powers), 3)
    links = [SINH] if settings.operators is None else []
    return Rules(
        exponents=np.array(settings.exponents or USUAL_EXPONENTS),
        any_exponent=settings.exponents is None,
        powers=np.array(powers, float),
        any_power="power" in names,
        allowed=np.isin(np.arange(KINDS), [*menu, *links]),
        menu=np.array(menu, np.int64),
        limits=Limits(
            size=int(settings.max_size),
            terms=int(settings.max_terms or DEFAULT_TERMS),
            nesting=int(DEFAULT_DEPTH if settings.max_depth is None else settings.max_depth),
            exponents=np.array(settings.exponents or (), float),
            powers=np.array([] if "power" in names else powers, float),
        ),
    )


@kernel
def permits(rules: Rules, tree: Tree) -> bool:
    for node in range(end(tree, 0)):
        if IS_OPERATOR[tree[node]["kind"]] and not rules.allowed[tree[node]["kind"]]:
            return False
    return is_allowed(tree, rules.limits)
