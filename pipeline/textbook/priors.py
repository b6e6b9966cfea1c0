"""What a designer expects before seeing data: which quantities appear, and which go together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from caffeine.products.library import Library
from pipeline.spice.elements import EQUIVALENTS, Element, rails
from pipeline.textbook.dimensions import DIMENSIONS

# The cost of using a quantity, beyond the usual, in nodes.
RARITY = {
    "cgs": 0.5, "cgd": 0.5, "cdb": 0.5, "gmb": 1.0, "csb": 1.0, "rb": 1.0, "cgb": 2.0, "cm": 2.5,
    "ib": 2.0, "vdsat": 2.0, "vov": 2.0, "vgs": 2.5, "vds": 2.5, "vbe": 1.0, "vd": 1.0,
}  # fmt: skip
FARTHEST = 3.0  # the cost of adding quantities that have nothing to do with each other


class Role(NamedTuple):
    """Where a quantity acts. Twins make one quantity of several elements."""

    name: str
    unit: str
    parameter: str
    elements: tuple[str, ...]
    nodes: frozenset[str]


def roles_of(elements: list[Element]) -> dict[str, Role]:
    still, roles = rails(elements), dict[str, Role]()
    for element in elements:
        for parameter, name in element.values.items():
            if isinstance(name, str):
                unit, _, across, _ = EQUIVALENTS[element.kind].parameters[parameter]
                role = roles.get(name, Role(name, unit, parameter, (), frozenset()))
                nodes = role.nodes | set(element.at(across)) - still
                roles[name] = role._replace(elements=(*role.elements, element.name), nodes=nodes)
    return roles


def library_of(roles: Sequence[Role], extra: np.ndarray | float = 0.0) -> Library:
    place = {(r.parameter, element): i for i, r in enumerate(roles) for element in r.elements}
    body_effects = {
        column: place["gmb", element]
        for (parameter, element), column in place.items()
        if parameter == "gm" and ("gmb", element) in place
    }
    rarity = np.array([RARITY.get(role.parameter, 0.0) for role in roles])
    dimensions = [DIMENSIONS[role.unit] for role in roles]
    return Library(dimensions, rarity + extra, _distances(roles), body_effects)


def _distances(roles: Sequence[Role]) -> np.ndarray:
    """0 between quantities that share a node or an element, and 1 more for each in between."""
    places = [{*role.nodes, *((element,) for element in role.elements)} for role in roles]
    meet = np.array([[not a.isdisjoint(b) for b in places] for a in places])
    return np.clip(shortest_path(meet, unweighted=True) - 1, 0, FARTHEST)
