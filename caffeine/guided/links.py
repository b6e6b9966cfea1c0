"""Searching log y, asinh y, 1/y, y**2 or 1/y**2 in place of y.

Products, parallel paths and sums of noise are sums under these links, so least squares finds
them at once. Rows are weighted so that the loss is the same through every link.
"""

import numpy as np

from caffeine.engine.archive import Archive, improves, offer
from caffeine.engine.canonical import canonicalise
from caffeine.engine.data import Data
from caffeine.engine.kernel import kernel
from caffeine.engine.loss import Link
from caffeine.engine.objective import ASINH, IDENTITY, LOGARITHM, Form, Objective
from caffeine.engine.tree import Tree, append, append_copy, copy_subtree, end, set_node
from caffeine.guided.rules import Rules
from caffeine.operators import POW, SUM, TERM

POWERS = ((POW, -1.0), (POW, 0.5), (POW, -0.5))
# Powers of a y that spans more than this would overflow when squared.
LEAST_RATIO = 1e-30


def usable_links(objective: Objective, rules: Rules) -> list[Form]:
    """The likeliest first."""
    y, kind = objective.problem.y, objective.scale.kind
    magnitude = y * np.sign(y[0])
    links = [LOGARITHM, IDENTITY] if kind == "log" else [IDENTITY, LOGARITHM]
    if magnitude.min() > LEAST_RATIO * magnitude.max():
        links += POWERS
    elif kind != "log":
        links = [ASINH, IDENTITY] if kind == "asinh" else [IDENTITY]

    def is_allowed(kind: int, exponent: float) -> bool:
        known = rules.allowed[kind] and (kind != POW or exponent in rules.powers)
        return kind == SUM or (known and rules.limits.nesting > 0)

    return [link for link in links if is_allowed(*link)]


@kernel
def unlink(out: Tree, tree: Tree, link: Link, data: Data) -> bool:
    """Write the canonical tree for y itself. False if it may be undefined."""
    if link.kind == SUM:
        copy_subtree(out, tree, 0)
        return True
    set_node(out, 0, SUM, 0.0, False)
    term = append(out, 0, TERM, link.weight, True)
    append_copy(out, append(out, term, link.kind, link.exponent, False), tree, 0)
    return canonicalise(out, data.inputs)


@kernel
def export(into: Archive, archive: Archive, data: Data, link: Link, spare: Tree) -> None:
    """Offer the trees of a link's archive to one for y itself."""
    for size in range(len(archive.losses)):
        if improves(into, size, archive.losses[size]):
            unlink(spare, archive.trees[size], link, data)
            if end(spare, 0) <= into.trees.shape[1]:
                offer(into, spare, size, archive.losses[size])
