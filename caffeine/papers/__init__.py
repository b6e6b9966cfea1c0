"""The searches of the two papers. Numba loads only when one of them runs."""

from typing import TYPE_CHECKING

from caffeine.papers.evolution import MATOUSEK, SECTION_5, Evolution, Progress

if TYPE_CHECKING:
    from caffeine.engine.data import Problem
    from caffeine.engine.search import Outcome, Settings

__all__ = ["MATOUSEK", "SECTION_5", "Evolution", "Progress", "search"]


def search(
    problem: "Problem",
    settings: "Settings",
    search: str,
    grammar: str,
    introns: bool,
    evolution: Evolution | None,
) -> "Outcome":
    """Run one variant. Raises ValueError if the options do not go together."""
    from caffeine.papers.plan import make_plan
    from caffeine.papers.run import run

    return run(problem, settings, make_plan(problem, settings, search, grammar, introns, evolution))
