"""What holds a design where it is: the specs that bind, what each costs, and variables' limits."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from pipeline.sizing.cube import Cube, Design
from pipeline.sizing.ledger import Ledger
from pipeline.sizing.outlook import Outlook
from pipeline.sizing.surrogate import Tuning
from pipeline.sizing.terms import Term
from pipeline.verification.specs import Spec

REACH = 0.03  # of a range: a spec farther off than this does not bind
AT_LIMIT = 2e-3  # of a range
DISCRETE_WEIGHT = 0.1  # such a variable need not be in balance
_FIRM = 100
LEAST_SHARE = 0.01  # of the objective's slope, that a spec must hold back
_REFITS = 4


class Prices(NamedTuple):
    """The objective's loss for a unit more of each binding spec's margin, both in their units."""

    specs: dict[Spec, float]
    checks: list[Term]


def prices_at(ledger: Ledger, design: Design) -> Prices:
    """From the slopes of the local models."""
    exam, index = ledger.exam, ledger.designs.index(design)
    if not len(ledger.cube) or not np.isfinite(ledger.sides[index]).all():
        return Prices({}, [])
    tunings: dict[int, Tuning] = {}
    outlook = [Outlook(ledger, index, tunings) for _ in range(_REFITS)][-1]
    prices = _multipliers(outlook, outlook.scale.rooms(ledger.sides[index]), ledger.cube)
    sizes = outlook.scale.sizes(ledger.sides[index])
    objective = sizes[exam.is_goal][prices[exam.is_goal].argmax()]
    found = Prices({}, [])
    for i in np.flatnonzero(~exam.is_goal & (prices > LEAST_SHARE * outlook.par)):
        if spec := exam.terms[i].spec:
            found.specs[spec] = found.specs.get(spec, 0) + float(prices[i] * objective / sizes[i])
        elif exam.terms[i] not in found.checks:
            found.checks.append(exam.terms[i])
    return found


def _multipliers(outlook: Outlook, rooms: np.ndarray, cube: Cube) -> np.ndarray:
    """Weights, none negative, with which the slopes of the objective at its worst corners, of the
    demands within reach and of the limits add up to nothing. The objective's add up to 1."""
    is_goal, x = outlook.is_goal, outlook.x
    gaps = np.diff(cube.neighbours(x), axis=0)[0] / 2
    slack = rooms - is_goal * rooms[is_goal].min()
    reach = (
        REACH * outlook.steepness
        + (np.abs(outlook.slopes) * gaps).max(axis=1) * cube.is_discrete.all()
    )
    active = np.flatnonzero(slack <= reach)
    limits = np.diag(1.0 * (x < AT_LIMIT) - (x > 1 - AT_LIMIT))
    weights = np.where(cube.is_discrete, DISCRETE_WEIGHT, 1)
    balance = np.vstack([outlook.slopes[active] * outlook.par[active, None], limits]) * weights
    total = np.append(is_goal[active] * outlook.par[active], 0 * x) * _FIRM * outlook.steepness[0]
    wanted = np.append(0 * x, _FIRM * outlook.steepness[0])
    prices = np.zeros(len(rooms))
    prices[active] = nnls(np.vstack([balance.T, total]), wanted)[0][: len(active)]
    return prices * outlook.par


def limits_of(cube: Cube, design: Design) -> dict[str, str]:
    """Whether each variable that sits on an end of its range is "low" or "high"."""
    ends = {end: cube.design(np.full(len(cube), at)) for at, end in enumerate(("low", "high"))}
    gaps = {end: np.abs(cube.position(design) - cube.position(at)) for end, at in ends.items()}
    return {
        v.name: end for i, v in enumerate(cube.variables) for end in ends if gaps[end][i] < AT_LIMIT
    }
