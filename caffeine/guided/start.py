"""The user's own equation, as a tree to start from."""

from caffeine.engine.canonical import canonicalise
from caffeine.engine.data import Data
from caffeine.engine.measure import size_of
from caffeine.engine.packing import pack
from caffeine.engine.tree import Tree, new_trees
from caffeine.expression import Sum
from caffeine.guided.rules import Rules, permits


def starting_tree(expression: Sum, data: Data, rules: Rules) -> Tree:
    """Raises ValueError if the search could not keep it."""
    packed = pack(expression, data)
    tree = new_trees(len(packed) + 1)
    tree[:-1] = packed
    if not canonicalise(tree, data.inputs):
        raise ValueError("the starting equation may be undefined within the inputs' ranges")
    if (size := size_of(tree, data.inputs.scale)) > rules.limits.size:
        raise ValueError(f"the starting equation has {size} nodes, more than max_size")
    if not permits(rules, tree) or tree["length"][0] > 2 * rules.limits.size + 8:
        raise ValueError(
            "the starting equation goes beyond the operators, exponents, max_terms or max_depth"
        )
    return tree
