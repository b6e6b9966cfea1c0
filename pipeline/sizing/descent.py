"""From one design to a local optimum: a trust region, about the design of greatest merit.

Merit is the objective's room, less what the missed demands would cost to put right. So the centre
may miss a spec by a little, and follow a curved boundary in long steps.
"""

from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from pipeline.sizing.exam import NO_GOAL, shortfalls
from pipeline.sizing.ledger import Ledger
from pipeline.sizing.outlook import Outlook
from pipeline.sizing.surrogate import Tuning

# Radii are fractions of the cube's diagonal, and other lengths fractions of the radius.
FIRST_RADIUS, MOST_RADIUS, LEAST_RADIUS = 0.2, 0.4, 2e-4
OPENING = 0.35  # designs a variable, before the first step
OPENING_LENGTH, PROBE_LENGTH = 0.5, 0.6
GROWTH, SHRINKAGE, DEEPEST_CUT, IDLE_SHRINKAGE = 1.5, 0.75, 0.7, 0.9
PATIENCE = 2  # poor steps in a row, before a probe

# The standard deviations by which a step should clear each demand.
LEAPING, EXPLORING, SEEKING, SECURING, CLOSING = -0.2, 0.1, 0.5, 1.2, 2.0

FIRST_PENALTY, PENALTY_GROWTH, MOST_PENALTY = 1.5, 1.3, 1e3  # in units of `Outlook.par`
MARKUP, LEAST_FINE = 1.5, 0.1  # a miss is fined its price with this markup, plus this much of par

# Gains in merit, which are about fractions of the objective.
LEAST_GAIN, SMALL_GAIN = 1e-4, 1e-3  # of one step: to be simulated, and to be preferred to a leap
SLOW_GAIN, SLOW_STEPS = 0.03, 3
SETTLED = 2e-3  # over a whole stint
OUT_OF_REACH = 0.003
LAG = 0.01  # of the best design that passes, behind the centre


class Move(NamedTuple):
    kind: Literal["step", "leap", "probe"]
    offset: np.ndarray
    gain: float = 0.0  # that is expected


class Descent:
    def __init__(self, ledger: Ledger, start: int, rng: np.random.Generator) -> None:
        self.ledger, self.centre, self._rng = ledger, start, rng
        variables = len(ledger.cube)
        self._diagonal = np.sqrt(variables)
        self.radius = FIRST_RADIUS * self._diagonal
        self.stint = 2 * variables + 6
        self.visited = [start]
        self.is_settled = not variables
        self._prices = self._fines = np.zeros(len(ledger.exam.demands))
        self._probed: deque[np.ndarray] = deque(maxlen=variables // 3)
        self._centres: list[int] = []
        self._tunings: dict[int, Tuning] = {}
        self._penalty, self._poor_steps, self._has_leapt = FIRST_PENALTY, 0, False

    def continued(self, ledger: Ledger, start: int) -> "Descent":
        """On the ledger of another exam, with what has been learnt of each term."""
        descent = Descent(ledger, start, self._rng)
        learnt = {self.ledger.exam.terms[i]: tuning for i, tuning in self._tunings.items()}
        terms = enumerate(ledger.exam.terms)
        descent._tunings = {i: learnt[term] for i, term in terms if term in learnt}
        descent.radius = max(self.radius, descent.radius / 4)
        return descent

    @property
    def best(self) -> int:
        """The best design that passes; with none, the centre."""
        return self.ledger.best(self.visited) if self.has_passed else self.centre

    @property
    def has_passed(self) -> bool:
        return bool(self.ledger.exam.passes(self.ledger.sides[self.visited]).any())

    def open(self, most: int) -> None:
        """A few designs at right angles, unless the ledger has as many near enough."""
        x, is_known = self.ledger.X[self.centre], np.isfinite(self.ledger.sides.sum(axis=2))
        is_near = np.linalg.norm(self.ledger.X - x, axis=1) < MOST_RADIUS * self._diagonal
        others = (is_near & (is_known >= is_known[self.centre]).all(axis=1)).sum() - 1
        count = min(max(2, round(OPENING * len(x))) - others, most)
        if count > 0 and len(x):
            axes = np.linalg.qr(self._rng.normal(size=(len(x), len(x))))[0]
            offsets = axes[:count] * self.radius * OPENING_LENGTH
            offsets = np.where(np.abs(x + offsets - 0.5) > 0.5, -offsets, offsets)
            self.visited += self.ledger.run(np.clip(x + offsets, 0, 1))

    def advance(self, batch: int = 1, is_closing: bool = False) -> None:
        """Simulate one move, and with it other steps and probes to fill the batch.

        When closing, meeting the specs matters more than gaining.
        """
        outlook = Outlook(self.ledger, self.centre, self._tunings)
        rooms = outlook.scale.rooms(self.ledger.sides)
        move = self._move(outlook, rooms, is_closing)
        radii = self.radius * np.geomspace(0.4, 2, batch // 2)
        others = [outlook.step(radius, SECURING, self._penalty).offset for radius in radii]
        others += [self._probe(outlook, rooms).offset for _ in range(batch - 1 - len(others))]
        tried = self.ledger.run(outlook.x + np.array([move.offset, *others]))
        merits = self._merit(outlook.scale.rooms(self.ledger.sides))
        self._resize(move, merits[tried].max() - merits[self.centre])
        self._recentre(tried, merits)

    def _move(self, outlook: Outlook, rooms: np.ndarray, is_closing: bool) -> Move:
        """A step. If that promises little, a leap with the benefit of the doubt; else a probe."""
        caution = CLOSING if is_closing else self._caution(rooms)
        penalty = MOST_PENALTY if is_closing else self._penalty
        offset, prices = outlook.step(self.radius, caution, penalty)
        now, expected = rooms[self.centre], outlook.rooms(offset)[0]
        if caution > EXPLORING and _distance(outlook, expected) > OUT_OF_REACH * self.radius:
            caution = EXPLORING  # this step cannot meet the specs, so care would only shorten it
            offset = outlook.step(self.radius, caution, penalty).offset
            expected = outlook.rooms(offset)[0]
        self._reprice(outlook, prices, penalty)
        self._press(outlook, expected, now)
        move = Move("step", offset, float(self._merit(expected) - self._merit(now)))
        self._has_leapt = move.gain < SMALL_GAIN and caution <= SEEKING and not self._has_leapt
        if self._has_leapt:
            reach = max(self.radius, FIRST_RADIUS * self._diagonal * self._rng.random())
            offset = outlook.step(reach, LEAPING, penalty).offset
            hoped = outlook.rooms(offset, LEAPING)[0]
            move = Move("leap", offset, float(self._merit(hoped) - self._merit(now)))
        is_needed = caution > SEEKING and (now[~outlook.is_goal] < 0).any()
        is_idle = (move.gain < LEAST_GAIN and not is_needed) or self.ledger.has(outlook.x + offset)
        if is_idle or (self._poor_steps >= PATIENCE and not is_closing):
            return self._probe(outlook, rooms)
        return move

    def _caution(self, rooms: np.ndarray) -> float:
        """Little while a design that passes is in hand; much when none is, and progress is slow."""
        if len(self._centres) < SLOW_STEPS:
            return SEEKING
        now, earlier = self._merit(rooms[[self.centre, self._centres[-SLOW_STEPS]]])
        if self.has_passed and now - self._merit(rooms[self.best]) <= LAG:
            return EXPLORING
        return SECURING if now - earlier < SLOW_GAIN else SEEKING

    def _reprice(self, outlook: Outlook, prices: np.ndarray, penalty: float) -> None:
        """Prices rise at once and fall slowly."""
        self._prices = np.maximum(prices, (self._prices + prices) / 2)
        fines = np.minimum(MARKUP * self._prices + LEAST_FINE * outlook.par, penalty * outlook.par)
        self._fines = fines * ~outlook.is_goal

    def _press(self, outlook: Outlook, expected: np.ndarray, now: np.ndarray) -> None:
        """Raise the penalty while steps do little for the missed demands."""
        if _distance(outlook, expected) > max(SMALL_GAIN, 0.8 * _distance(outlook, now)):
            self._penalty = min(self._penalty * PENALTY_GROWTH, MOST_PENALTY)

    def _merit(self, rooms: np.ndarray) -> np.ndarray:
        goal = np.nan_to_num(rooms[..., self.ledger.exam.is_goal], nan=NO_GOAL).min(axis=-1)
        return goal - shortfalls(rooms) @ self._fines

    def _probe(self, outlook: Outlook, rooms: np.ndarray) -> Move:
        is_near = ~outlook.is_goal & (rooms[self.centre] < self.radius * outlook.steepness)
        worths = self._prices + LEAST_FINE * outlook.par * is_near
        offset = outlook.probe(self.radius * PROBE_LENGTH, worths, [*self._probed], self._rng)
        self._probed.append(offset)
        return Move("probe", offset)

    def _resize(self, move: Move, gain: float) -> None:
        length = GROWTH * float(np.linalg.norm(move.offset))
        if move.kind == "probe" and self._poor_steps < PATIENCE:
            self.radius *= IDLE_SHRINKAGE
        elif move.kind != "probe" and gain > max(move.gain / 2, 0):
            self.radius = min(max(self.radius, length), MOST_RADIUS * self._diagonal)
        elif move.kind == "step" and gain <= 0:
            self.radius = SHRINKAGE * min(max(length, DEEPEST_CUT * self.radius), self.radius)
        self._poor_steps = self._poor_steps + 1 if move.kind != "probe" and gain <= 0 else 0

    def _recentre(self, tried: list[int], merits: np.ndarray) -> None:
        self.visited += tried
        self.centre = self.visited[merits[self.visited].argmax()]
        self._centres.append(self.centre)
        stint = merits[self._centres[-self.stint :]]
        is_stalled = len(stint) == self.stint and stint[-1] - stint[0] < SETTLED
        self.is_settled = bool(is_stalled or self.radius < LEAST_RADIUS * self._diagonal)


def _distance(outlook: Outlook, rooms: np.ndarray) -> float:
    """About how far it is to a design that meets every demand."""
    return float(shortfalls(rooms) @ (~outlook.is_goal / outlook.steepness))
