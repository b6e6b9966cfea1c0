"""A population, and one generation of it. Each stage is compiled, and works on all offspring."""

import numpy as np

from caffeine.engine.chance import Random
from caffeine.engine.tree import NODE, Tree, constant_tree
from caffeine.papers import variation
from caffeine.papers.bases import UNUSABLE, develop, new_traits
from caffeine.papers.fitness import SCORE, Criterion, assess, new_fitter
from caffeine.papers.genes import CAPACITY, Brood, Pool
from caffeine.papers.nsga import fittest_first
from caffeine.papers.plan import Plan
from caffeine.papers.pruning import join_terms, term_nodes
from caffeine.papers.sentence import new_stacks

# How often a basis of the first generation is drawn again, if it is of no use.
_FIRST_TRIES = 40


class Population:
    """`members` holds the individuals, fittest first, and `scores` a record for each."""

    def __init__(self, plan: Plan, criterion: Criterion, rng: Random) -> None:
        self.plan, self.criterion, self.rng = plan, criterion, rng
        size = plan.evolution.population
        slots = 2 * size * plan.bases + 2
        genes, trees = np.zeros((2, slots, CAPACITY), NODE)
        self.pool = Pool(genes, trees, np.arange(slots), np.zeros(1, np.int64))
        self.traits = new_traits(slots, len(plan.data.target))
        self.fitter, self.stacks = new_fitter(plan.data, CAPACITY), new_stacks()
        self.members, self.scores = np.zeros((0, plan.bases), np.int64), np.zeros(0, SCORE)
        self.fitted = 0

    def found(self) -> None:
        """Draw the first generation: each individual has from one basis to the most allowed."""
        plan, size = self.plan, self.plan.evolution.population
        counts = self.rng.integers(plan.bases, size=size) + 1
        members = np.zeros((size, plan.bases), np.int64)
        slots = np.arange(counts.sum()) + 1
        members[np.arange(plan.bases) < counts[:, None]] = slots
        for _ in range(_FIRST_TRIES):
            variation.populate(self.pool, slots, plan.rules, self.rng)
            self._develop(slots)
            slots = slots[self.traits.size[slots] > plan.limits.size - 2]
            if not len(slots):
                break
        self._keep(members, self._score(members))

    def advance(self) -> None:
        """Breed as many offspring as there are parents, and keep the fittest."""
        evolution, size = self.plan.evolution, len(self.members)
        mothers, fathers = self.rng.integers(size, size=(evolution.tournament, 2, size)).min(axis=0)
        brood = Brood(self.members[mothers], self.members[fathers], self.scores["weakest"][mothers])
        self.breed(brood, variation.ODDS[self.plan.rules.variant])
        scores = self._score(brood.children)
        elders = size if evolution.selection == "nsga2" else 1
        members = np.concatenate([brood.children, self.members[:elders]])
        self._keep(members, np.concatenate([scores, self.scores[:elders]], dtype=SCORE))

    def breed(self, brood: Brood, odds: np.ndarray) -> None:
        """Vary the children, in slots that no member uses."""
        pool, unused = self.pool, np.ones(len(self.pool.vacant), bool)
        unused[0] = unused[self.members] = False
        vacant = np.flatnonzero(unused)
        pool.vacant[: len(vacant)], pool.taken[0] = vacant, 0
        variation.breed(pool, brood, odds, self.plan.rules, self.rng)
        self._develop(pool.vacant[: pool.taken[0]])

    def judge_by(self, criterion: Criterion) -> None:
        self.criterion = criterion
        self._keep(self.members, self._assess(self.members))

    def misses(self, index: int) -> np.ndarray:
        """Under the tube loss, how far an individual is from each row."""
        self._assess(self.members[index : index + 1])
        return self.fitter.misses.copy()

    def model(self, index: int) -> Tree:
        """An individual as one tree, with its linear weights."""
        self._assess(self.members[index : index + 1])
        offset, *weights = self.fitter.flat["value"][1 : self.fitter.flat["length"][0]]
        terms = [constant_tree()[1:]]
        terms[0]["value"] = offset
        for slot, weight in zip(self.members[index], weights, strict=False):
            for span in term_nodes(self.pool.trees[slot]):
                terms.append(self.pool.trees[slot, span].copy())
                terms[-1]["value"][0] *= weight
        return join_terms(terms, spare=1)

    @property
    def is_barren(self) -> bool:
        """Whether no member has a single basis that is defined and allowed."""
        return bool((self.traits.size[self.members[self.members > 0]] == UNUSABLE).all())

    def _develop(self, slots: np.ndarray) -> None:
        plan, values = self.plan, self.fitter.space.values
        variation.express(self.pool, slots, plan.rules, self.stacks)
        develop(self.pool.trees, slots, self.traits, plan.limits, plan.data.inputs, values)

    def _assess(self, members: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(members), SCORE)
        assess(members, scores, self.traits, self.plan.limits, self.fitter, self.criterion)
        return scores

    def _score(self, newcomers: np.ndarray) -> np.ndarray:
        scores = self._assess(newcomers)
        self.fitted += int(np.count_nonzero(scores["loss"] < np.inf))
        return scores

    def _keep(self, members: np.ndarray, scores: np.ndarray) -> None:
        """Ties go to those that come first, so that offspring can drift."""
        losses, evolution = scores["loss"], self.plan.evolution
        if evolution.objectives == "error":
            order = np.argsort(losses, kind="stable")
        else:
            errors = losses if self.criterion.radius else np.sqrt(losses)
            order = fittest_first(errors, scores["complexity"])
        order = order[: evolution.population]
        self.members, self.scores = members[order], scores[order]
