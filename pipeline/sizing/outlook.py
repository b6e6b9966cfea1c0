"""What local models expect of the designs around one, for each demand of an exam."""

import numpy as np

from pipeline.sizing.features import features
from pipeline.sizing.ledger import Ledger
from pipeline.sizing.step import Region, Step, best_step
from pipeline.sizing.surrogate import Surrogate, Tuning

NEIGHBOURS_A_VARIABLE, MOST_NEIGHBOURS = 4, 120
AMPLE = 0.3  # a demand that has had this much room in every neighbour needs no model
SPARE = 1e-4  # the room to aim for, so that rounding a design does not lose a spec
TUNINGS, FIRST_TUNINGS = 2, 6  # steps of the hyperparameters' search, for each outlook
_HEADROOM, _SHORTEST = 20, 0.02
_NUDGE = 1e-6


class Outlook:
    """Offsets are from `centre`. `tunings` carries what is learnt from one outlook to the next.

    A demand on the inputs alone, such as an area, is computed and not modelled.
    """

    def __init__(self, ledger: Ledger, centre: int, tunings: dict[int, Tuning]) -> None:
        self._exam, self._cube, self.x = ledger.exam, ledger.cube, ledger.X[centre]
        self.is_goal = self._exam.is_goal
        offsets = ledger.X - self.x
        count = min(NEIGHBOURS_A_VARIABLE * len(self.x) + 10, MOST_NEIGHBOURS)
        near = np.argsort((offsets**2).sum(axis=1), kind="stable")[:count]
        self.scale = self._exam.scale(ledger.sides[near])
        Y = self.scale.rooms(ledger.sides[near]).T
        may_bind = self.is_goal | (np.nan_to_num(Y, nan=np.inf).min(axis=1) < AMPLE)
        self.modelled = np.flatnonzero(may_bind & ~self._exam.is_exact)
        self._exact = np.flatnonzero(self._exam.is_exact)
        borrowed = ledger.is_borrowed[near].T[self.modelled]
        self._features = features(self._cube)
        seen = offsets[near] @ self._features
        self._surrogate = self._fitted(seen, Y[self.modelled], borrowed, tunings)
        self.slopes = self.rooms(np.zeros_like(self.x))[1]
        self.steepness = np.linalg.norm(self.slopes, axis=1)
        self.steepness[self.steepness < 1e-9] = 1
        # What a demand's room is worth, if it took as long a step to gain as the objective's.
        self.par = self.steepness[self.is_goal].max() / self.steepness

    def _fitted(
        self, offsets: np.ndarray, Y: np.ndarray, borrowed: np.ndarray, tunings: dict[int, Tuning]
    ) -> Surrogate | None:
        if not len(Y):
            return None
        keys = self.modelled.tolist()
        for _ in range(TUNINGS if tunings else FIRST_TUNINGS):
            now = [tunings.get(key) or Tuning.untrained(offsets.shape[1]) for key in keys]
            surrogate = Surrogate(offsets, Y, borrowed, np.array([tuning.logs for tuning in now]))
            moved = map(Tuning.moved, now, surrogate.evidence_slopes())
            tunings.update(zip(keys, moved, strict=True))
        return surrogate

    def rooms(self, offset: np.ndarray, caution: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each demand's room, less `caution` standard deviations, and its slopes."""
        rooms, slopes = np.ones(len(self.is_goal)), np.zeros((len(self.is_goal), len(offset)))
        if self._surrogate:
            mean, mean_slopes, doubt, doubt_slopes = self._surrogate.at(offset @ self._features)
            spare = np.where(self.is_goal[self.modelled], 0, caution)
            rooms[self.modelled] = mean - spare * doubt
            slopes[self.modelled] = (mean_slopes - spare[:, None] * doubt_slopes) @ self._features.T
        if len(self._exact):
            stencil = self.x + offset + _NUDGE * np.eye(len(offset) + 1, len(offset), -1)
            exact = self.scale.rooms(self._exam.exact_sides(stencil), self._exact)
            rooms[self._exact] = np.nan_to_num(exact[0], nan=-1)
            slopes[self._exact] = np.nan_to_num(exact[1:] - exact[0]).T / _NUDGE
        return rooms - (SPARE * ~self.is_goal if caution else 0), slopes

    def step(self, radius: float, caution: float, penalty: float) -> Step:
        """To a design that the variables can take. The coarsest are rounded first, and the others
        then make up for it."""

        def best(radius: float, start: np.ndarray, caution: float = caution) -> Step:
            return best_step(
                lambda offset: self.rooms(offset, caution),
                self.is_goal,
                penalty * self.par,
                Region(low, high, radius),
                start,
            )

        low, high = -self.x, 1 - self.x
        offset, prices = best(radius, np.zeros_like(self.x), 0)
        if caution:
            # The doubt has a cusp at the centre, so that is no place to start from.
            # The solver's tolerance is a share of the radius, so a short step needs a small one.
            radius = min(radius, max(_HEADROOM * float(np.linalg.norm(offset)), _SHORTEST))
            offset = best(radius, offset, caution).offset
        for part in self._cube.by_coarseness(self.x + offset):
            low[part] = high[part] = offset[part] = self._snapped(offset)[part]
            if not part.all():
                offset = best(max(radius, 1.1 * np.linalg.norm(offset[part])), offset).offset
        return Step(self._snapped(offset), prices)

    def probe(
        self, length: float, worths: np.ndarray, probed: list[np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        """An offset along which the slopes are least known, each demand's weighted by its worth.

        It is at right angles to those `probed`. Variables that surely belong on a limit stay there.
        """
        doubt = np.zeros((len(self.x), len(self.x)))
        if self._surrogate:
            covariances = self._surrogate.slope_covariances()
            doubt = np.einsum("q,qij->ij", worths[self.modelled] ** 2, covariances)
            doubt = self._features @ doubt @ self._features.T
        uphill = worths @ self.slopes
        is_pressed = np.where(uphill < 0, self.x, 1 - self.x) < _NUDGE
        is_free = ~is_pressed | (uphill**2 <= 2 * np.diag(doubt))
        doubt = doubt * np.outer(is_free, is_free) / (np.trace(doubt) or 1)
        if probed:
            axes = np.linalg.qr(np.transpose(probed))[0]
            across = np.eye(len(self.x)) - axes @ axes.T
            doubt = across @ doubt @ across
        noise = rng.normal(size=len(self.x))
        direction = doubt @ doubt @ noise if np.trace(doubt) > 1e-9 else noise
        direction *= length / np.linalg.norm(direction)
        both = [np.clip(sign * direction, -self.x, 1 - self.x) for sign in (1, -1)]
        return max(both, key=lambda d: (d @ doubt @ d or d @ d) * (1.3 if uphill @ d > 0 else 1))

    def _snapped(self, offset: np.ndarray) -> np.ndarray:
        return self._cube.snapped(self.x + offset) - self.x
