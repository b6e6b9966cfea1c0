"""Growing a form with free exponents, one power or one bend at a time.

A bend is a factor (1 + monomial)**exponent. In logarithms that is a rounded corner between two
power laws, such as a transistor makes between weak and strong inversion. Columns are centred.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from caffeine.products.form import (
    Bracket,
    Form,
    Path,
    Product,
    columns_in,
    mapped,
    replaced,
    times,
    walk,
)
from caffeine.products.network import Network
from caffeine.products.robust import Prior, Screen, descend, information, miss

PRICE = 3.0  # the log likelihood that a parameter must earn
WEIGHT_SPREAD, EXPONENT_SPREAD = 5.0, 3.0  # of the priors
STEPS = 10
POWERS_AT_ONCE = 6
BENDS_TRIED = 4
PAIRED_COLUMNS = 7
# A new bend's monomial spreads this far in logarithms, and turns this many spreads from the centre.
SHARPNESSES, TURNS = (1.2, 3.0), (-1.2, 0.0, 1.2)
SEED_EXPONENT = 1e-6  # a power with exponent 0 would not be kept


class Law(NamedTuple):
    form: Form
    miss: float
    loss: float  # minus the log likelihood, and the price of the parameters


class Grower:
    """Fits `target` with any of the rows of `logs` that `usable` lists."""

    def __init__(self, logs: np.ndarray, target: np.ndarray, usable: Sequence[int]) -> None:
        self.logs, self.target, self.usable = logs, target, np.array(usable, int)

    def grown(self, form: Form, most_bends: int, enough: float, rounds: int) -> Law:
        """With up to `most_bends` more. Stops at a miss of `enough`, or when nothing pays."""
        law, bends = self.fitted(form), 0
        for _ in range(rounds):
            if law.miss <= enough or not len(self.usable):
                break
            network, screen, pulls = self._linearised(law.form)
            wider = self._with_powers(network, screen, pulls)
            if wider and (better := self.fitted(wider)).loss < law.loss:
                law = better
                continue
            bent = self._with_bends(network, screen, pulls) if bends < most_bends else ()
            better = min(map(self._settled, bent), key=lambda law: law.loss, default=law)
            if better.loss >= law.loss:
                break
            law, bends = self._pruned(better), bends + 1
        return self._pruned(law)

    def fitted(self, form: Form, steps: int = STEPS) -> Law:
        network = Network(form)
        free = tunable(network)
        parameters = network.start.copy()

        def residuals_at(values: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
            parameters[free] = values
            state = network.state(parameters, self.logs)
            return self.target - state.value, lambda: network.slopes(state, self.logs)[free]

        prior = vague_prior(network)
        parameters[free], residuals = descend(residuals_at, parameters[free], steps, prior)
        loss = len(residuals) * math.log(size := miss(residuals)) + PRICE * len(free)
        return Law(network.form_at(parameters), size, loss if math.isfinite(loss) else math.inf)

    def precision(self, network: Network) -> np.ndarray:
        """How well the rows fix the tunable parameters."""
        state = network.state(network.start, self.logs)
        slopes = network.slopes(state, self.logs)[tunable(network)]
        return information(self.target - state.value, slopes)[0] + vague_prior(network).precision

    def _linearised(self, form: Form) -> tuple[Network, Screen, np.ndarray]:
        network = Network(form)
        state = network.state(network.start, self.logs)
        slopes = network.slopes(state, self.logs)[tunable(network)]
        return network, Screen(self.target - state.value, slopes), state.pulls

    def _settled(self, form: Form) -> Law:
        """A new bend shows its worth only once it has the powers that it needs."""
        law = self.fitted(form)
        wider = self._with_powers(*self._linearised(law.form))
        return min(law, self.fitted(wider), key=lambda law: law.loss) if wider else law

    def _with_powers(self, network: Network, screen: Screen, pulls: np.ndarray) -> Form | None:
        """Orthogonal matching pursuit among every column in every term."""
        places = [t for t in range(len(network.terms)) if not _is_anchor(network.paths[t])]
        changes = pulls[places, None] * self.logs[self.usable]
        changes = screen.project(changes.reshape(-1, len(self.target)))
        least = 1e-9 * np.einsum("kn,kn->k", changes, changes).max() + 1e-300
        left, form = screen.left, network.form
        for _ in range(POWERS_AT_ONCE):
            along, own = changes @ left, np.einsum("kn,kn->k", changes, changes) + least
            best = int(np.argmax(along**2 / own))
            if along[best] ** 2 / own[best] * len(left) <= 2 * PRICE * (left @ left):
                break
            unit = changes[best] / math.sqrt(own[best])
            left, changes = left - unit * (unit @ left), changes - np.outer(changes @ unit, unit)
            place, column = divmod(best, len(self.usable))
            path = network.paths[places[place]]
            power = int(self.usable[column]), SEED_EXPONENT
            form = replaced(form, path, times(dict(walk(form.terms))[path], [power]))
        return None if form is network.form else form

    def _with_bends(self, network: Network, screen: Screen, pulls: np.ndarray) -> Iterator[Form]:
        directions = self._directions(network, screen)
        directions /= (directions @ self.logs).std(axis=1, keepdims=True) + 1e-12
        shapes = np.array(list(itertools.product(SHARPNESSES, TURNS, (1, -1))))
        slopes, weights = shapes[:, 0] * shapes[:, 2], shapes[:, 0] * shapes[:, 1]
        along_each = (directions @ self.logs).astype(np.float32)
        inside = along_each[:, None] * slopes[:, None].astype(np.float32)
        inside += weights[:, None].astype(np.float32)
        bends = np.log1p(np.exp(np.minimum(inside, 40))).reshape(-1, len(self.target))
        roots = network.form.terms
        along, own = np.hstack([screen.moments(bends, pull) for pull in pulls[: len(roots)]])
        gains = (along**2 / own).reshape(-1, len(shapes))
        for row in np.argsort(-gains.max(axis=1))[:BENDS_TRIED]:
            (root, direction), shape = divmod(int(row), len(directions)), int(gains[row].argmax())
            powers = [(c, e) for c, e in enumerate(directions[direction].tolist()) if e]
            inner = times(Product(weight=math.exp(weights[shape])), powers, float(slopes[shape]))
            chosen = row * len(shapes) + shape
            bend = Bracket((Product(), inner), float(np.clip(along[chosen] / own[chosen], -2, 2)))
            term = roots[root]._replace(brackets=(*roots[root].brackets, bend))
            yield replaced(network.form, (root,), term)

    def _directions(self, network: Network, screen: Screen) -> np.ndarray:
        """Exponents for a new bend: of a column, a pair, a term, or where the residuals curve."""
        identity = np.eye(len(self.logs))
        terms = np.zeros((len(network.terms), len(self.logs)))
        terms[network.holders, network.columns] = network.start[network.exponents]
        used = [c for c in np.argsort(-np.abs(terms).sum(axis=0)) if terms[:, c].any()]
        pairs = itertools.combinations(used[:PAIRED_COLUMNS], 2)
        found = [identity[a] + sign * identity[b] for a, b in pairs for sign in (1, -1)]
        found += [*identity[self.usable], *terms[terms.any(axis=1)]]
        if used:
            curving = (self.logs[used] * screen.left * screen.root) @ self.logs[used].T
            for vector in np.linalg.eigh(curving)[1].T[[0, -1]]:
                found.append(
                    np.where(abs(vector) > 0.3 * abs(vector).max(), vector, 0) @ identity[used]
                )
        return np.array(found)

    def _pruned(self, law: Law) -> Law:
        """Without the powers that Wald's test finds idle."""
        network = Network(law.form)
        free = tunable(network)
        covariance, values = (
            np.linalg.pinv(self.precision(network), hermitian=True),
            network.start[free],
        )
        alive = np.isin(free, np.arange(network.exponents.start, network.exponents.stop))
        parameters, dropped = network.start.copy(), []
        while alive.any():
            worth = np.where(alive, values**2 / np.maximum(covariance.diagonal(), 1e-300), np.inf)
            if worth[idle := int(worth.argmin())] > 2 * PRICE:
                break
            shift = covariance[idle] / covariance[idle, idle]
            values, covariance = (
                values - shift * values[idle],
                covariance - np.outer(shift, covariance[idle]),
            )
            alive[idle] = False
            dropped.append(idle)
        if not dropped:
            return law
        values[dropped] = 0
        parameters[free] = values
        lighter = self.fitted(mapped(network.form_at(parameters), _without_idle))
        return lighter if lighter.loss < law.loss else law


def _without_idle(term: Product) -> Product:
    """Without powers of 0, and with each bracket that has lost its columns as a plain number."""
    weight, brackets = term.weight, []
    for bracket in term.brackets:
        if columns_in(bracket.terms):
            brackets.append(bracket)
        else:
            weight *= sum(part.weight for part in bracket.terms) ** bracket.exponent
    return times(term._replace(weight=weight, brackets=tuple(brackets)), ())


def _is_anchor(path: Path) -> bool:
    """A bracket's first term is left alone: changing all alike would only change the outer term."""
    return len(path) > 1 and path[-1] == 0


def tunable(network: Network) -> np.ndarray:
    """The places of the parameters that are not redundant."""
    weights = [t for t, path in enumerate(network.paths) if not _is_anchor(path)]
    offset = [network.offset] * (network.form.link != "log")
    return np.array([*weights, *offset, *range(network.offset + 1, len(network.start))])


def vague_prior(network: Network) -> Prior:
    """Enough to keep a bend from growing into two large terms that cancel."""
    free = tunable(network)
    is_exponent = free > network.offset
    spreads = np.where(is_exponent, EXPONENT_SPREAD, WEIGHT_SPREAD)
    return Prior(np.where(is_exponent, 0, network.start[free]), np.diag(spreads**-2.0))
