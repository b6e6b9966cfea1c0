"""The packed form of an expression, which kernels edit in place.

A tree is an array of nodes in prefix order, each knowing the length of its subtree. Node 0 is a
SUM. A SUM's children are TERMs, a TERM's are INPUTs and operators, and an operator's are SUMs.
Edits do not check for room, and some use the array's last node as scratch.
"""

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.operators import INPUT, TERM

Tree = np.ndarray

NODE = np.dtype(
    [
        ("kind", np.int8),
        ("free", np.bool_),  # The solver may change the value.
        ("unit", np.bool_),  # A TERM whose weight is 1 in the user's units, and so not printed.
        ("length", np.int16),
        ("input", np.int16),
        ("value", np.float64),  # A TERM's weight; the exponent of an INPUT or a POW.
        ("low", np.float64),  # The bounds that `enclose` last found.
        ("high", np.float64),
    ],
    align=True,
)


def new_trees(*shape: int) -> np.ndarray:
    """Trees that each stand for 0. The last dimension is their capacity in nodes."""
    trees = np.zeros(shape, NODE)
    trees["length"][..., 0] = 1
    return trees


def constant_tree(value: float = 0.0) -> Tree:
    """A lone offset, of exactly the needed length."""
    tree = new_trees(2)
    tree["length"], tree["kind"][1], tree["free"][1] = (2, 1), TERM, True
    tree["value"][1] = value
    return tree


@kernel
def end(tree: Tree, node: int) -> int:
    """The index after the subtree: the node's next sibling, if it has one."""
    return node + int(tree[node]["length"])


@kernel
def count_children(tree: Tree, node: int) -> int:
    count, child = 0, node + 1
    while child < end(tree, node):
        count, child = count + 1, end(tree, child)
    return count


@kernel
def parent_of(tree: Tree, node: int) -> int:
    parent = node - 1
    while end(tree, parent) <= node:
        parent -= 1
    return parent


@kernel
def offset_of(tree: Tree, total: int) -> int:
    """The constant term of the sum `total`, or -1."""
    term = total + 1
    while term < end(tree, total):
        if tree[term]["length"] == 1:
            return term
        term = end(tree, term)
    return -1


@kernel
def copy_subtree(out: Tree, tree: Tree, node: int) -> None:
    for k in range(tree[node]["length"]):
        out[k] = tree[node + k]


@kernel
def set_node(tree: Tree, node: int, kind: int, value: float, free: bool) -> None:
    """Make `node` a leaf."""
    record = tree[node]
    record["kind"], record["value"], record["free"] = kind, value, free
    record["length"], record["input"], record["unit"] = 1, 0, False


@kernel
def resize(tree: Tree, parent: int, at: int, change: int) -> None:
    """Open a gap of `change` nodes at `at`, inside `parent`, or close one if it is negative."""
    last = end(tree, 0)
    if change > 0:
        for k in range(last - 1, at - 1, -1):
            tree[k + change] = tree[k]
    else:
        for k in range(at, last + change):
            tree[k] = tree[k - change]
    for k in range(parent + 1):
        if end(tree, k) > parent:
            tree[k]["length"] += change


@kernel
def remove(tree: Tree, node: int) -> None:
    resize(tree, parent_of(tree, node), node, -int(tree[node]["length"]))


@kernel
def dissolve(tree: Tree, node: int) -> None:
    """Remove `node` alone: its children pass to its parent."""
    resize(tree, parent_of(tree, node), node, -1)


@kernel
def append(tree: Tree, parent: int, kind: int, value: float, free: bool) -> int:
    """Add a leaf as the last child of `parent`, and return its index."""
    at = end(tree, parent)
    resize(tree, parent, at, 1)
    set_node(tree, at, kind, value, free)
    return at


@kernel
def append_input(tree: Tree, term: int, index: int, exponent: float, free: bool) -> int:
    at = append(tree, term, INPUT, exponent, free)
    tree[at]["input"] = index
    return at


@kernel
def append_copy(tree: Tree, parent: int, source: Tree, node: int) -> int:
    """Add a subtree of another tree as the last child of `parent`, and return its index."""
    at = end(tree, parent)
    resize(tree, parent, at, source[node]["length"])
    copy_subtree(tree[at:], source, node)
    return at


@kernel
def nest_children(tree: Tree, parent: int, kind: int, value: float, free: bool) -> None:
    """Put a new node between `parent` and all of its children."""
    length = tree[parent]["length"]
    resize(tree, parent, parent + 1, 1)
    set_node(tree, parent + 1, kind, value, free)
    tree[parent + 1]["length"] = length


@kernel
def hoist(tree: Tree, node: int, ancestor: int) -> int:
    """Move a subtree to just after its `ancestor`, as its sibling, and return its new index."""
    length, stop = int(tree[node]["length"]), end(tree, ancestor)
    for k in range(ancestor, node):
        if end(tree, k) > node:
            tree[k]["length"] -= length
    spare = len(tree) - 1
    for _ in range(length):
        tree[spare] = tree[node]
        for k in range(node, stop - 1):
            tree[k] = tree[k + 1]
        tree[stop - 1] = tree[spare]
    return stop - length


@kernel
def scale_sum(tree: Tree, total: int, factor: float) -> None:
    term = total + 1
    while term < end(tree, total):
        tree[term]["value"] *= factor
        term = end(tree, term)


@kernel
def add_offset(tree: Tree, total: int, amount: float) -> None:
    offset = offset_of(tree, total)
    if offset < 0:
        offset = append(tree, total, TERM, 0.0, True)
    tree[offset]["value"] += amount


@kernel
def is_whole(value: float) -> bool:
    return bool(value == np.floor(value))
