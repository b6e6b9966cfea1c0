"""Specs that cannot be met together, but can with any one left out."""

from pipeline.sizing.brief import Brief
from pipeline.sizing.goals import Goals
from pipeline.sizing.runs import Runs
from pipeline.sizing.search import Options, Search
from pipeline.verification.specs import Spec


def least_conflict(brief: Brief, runs: Runs, options: Options, suspects: list[Spec]) -> list[Spec]:
    """`suspects` are those that hold the nearest design back. Each is searched without in turn, for
    as long as the budget lasts, and stays if that meets the rest."""

    def cannot_meet(specs: list[Spec]) -> bool:
        if not specs:
            return False
        lesser = brief.with_goals(Goals(specs, None, brief.goals.least_yield))
        search = Search(lesser, runs, options._replace(restarts=0))
        search.run()
        return search.is_settled and not search.is_met

    specs = brief.goals.specs
    if len(suspects) < len(specs) and cannot_meet(suspects):
        specs = suspects
    for spec in list(specs):
        if cannot_meet(others := [other for other in specs if other is not spec]):
            specs = others
    return specs
