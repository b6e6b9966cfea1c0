"""Searching log y, 1/y, y**2 or 1/y**2 in place of y.

Products, parallel paths and sums of noise are sums under these links, so least squares finds
them at once. Rows are weighted so that the loss is y's own, to first order.
"""

from typing import NamedTuple

import numpy as np

from caffeine.engine import columns
from caffeine.engine.archive import Archive, improves, offer
from caffeine.engine.canonical import canonicalise
from caffeine.engine.data import Data
from caffeine.engine.evaluate import raise_to
from caffeine.engine.kernel import aligned, kernel
from caffeine.engine.tree import Tree, append, append_copy, copy_subtree, end, set_node
from caffeine.guided.rules import Rules
from caffeine.operators import EXP, POW, SUM, TERM


class Link(NamedTuple):
    """y = weight * operator(tree). The operator SUM stands for none."""

    kind: int
    exponent: float
    weight: float
    target: np.ndarray  # y itself, and its rows' weights
    weights: np.ndarray


Form = tuple[int, float]

IDENTITY = (SUM, 1.0)
LOGARITHM = (EXP, 1.0)
LINKS = (IDENTITY, LOGARITHM, (POW, -1.0), (POW, 0.5), (POW, -0.5))


def usable_links(data: Data, rules: Rules) -> list[Form]:
    magnitude = data.target * np.sign(data.target[0])
    if magnitude.min() <= 1e-30 * magnitude.max() or rules.limits.nesting == 0:
        return [IDENTITY]
    return [
        (kind, exponent)
        for kind, exponent in LINKS
        if kind == SUM or (rules.allowed[kind] and (kind == EXP or exponent in rules.powers))
    ]


def through(data: Data, form: Form) -> tuple[Data, Link]:
    """The data as seen through a link."""
    kind, exponent = form
    if kind == SUM:
        return data, Link(kind, exponent, 1.0, data.target, data.weights)
    weight = float(np.sign(data.target[0]) * np.exp(np.log(np.abs(data.target)).mean()))
    ratio = data.target / weight
    target, weights = aligned(2, len(ratio))
    target[:] = np.log(ratio) if kind == EXP else ratio ** (1 / exponent)
    weights[:] = data.weights * np.abs(data.target * (1.0 if kind == EXP else exponent / target))
    link = Link(kind, exponent, weight, data.target, data.weights)
    return data._replace(target=target, weights=weights), link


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
def true_residual(out: np.ndarray, predicted: np.ndarray, link: Link) -> None:
    if link.kind == EXP:
        columns.scale(out, 1.0, predicted)
        columns.exponentiate(out)
    else:
        raise_to(out, predicted, link.exponent)
    for r in range(len(out)):
        out[r] = link.weights[r] * (link.target[r] - link.weight * out[r])


@kernel
def export(into: Archive, archive: Archive, data: Data, link: Link, spare: Tree) -> None:
    """Offer the trees of a link's archive to one for y itself."""
    for size in range(len(archive.losses)):
        if improves(into, size, archive.losses[size]):
            unlink(spare, archive.trees[size], link, data)
            if end(spare, 0) <= into.trees.shape[1]:
                offer(into, spare, size, archive.losses[size])
