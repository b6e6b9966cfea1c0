"""Specs that cannot be met together, but can with any one left out."""

from pipeline.sizing.brief import Brief
from pipeline.sizing.goals import Goals
from pipeline.sizing.runs import Runs
from pipeline.sizing.search import Options, Search
from pipeline.verification.specs import Spec


def least_conflict(brief: Brief, runs: Runs, options: Options, suspects: list[Spec]) -> list[Spec]:
    """`suspects` are those that hold the nearest design back. Each is searched without in turn, for
    as long as the budget lasts, and stays if that meets the rest."""

    def searched(specs: list[Spec]) -> Search:
        lesser = brief.with_goals(Goals(specs, None, brief.goals.least_yield))
        search = Search(lesser, runs, options._replace(restarts=0))
        search.run()
        return search

    specs = brief.goals.specs
    if 0 < len(suspects) < len(specs) and not searched(suspects).is_met:
        specs = suspects
    for spec in list(specs):
        others = [other for other in specs if other is not spec]
        if others and (search := searched(others)).is_settled and not search.is_met:
            specs = others
    return specs
