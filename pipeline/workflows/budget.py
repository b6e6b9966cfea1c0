"""How many simulations go to refining."""

from pipeline.errors import UserError

REFINE_SIMULATIONS = 60  # of `refine`
REFINED_SHARE = 0.2  # of `run`'s training rows; more would cost accuracy inside the box
FEWEST_DRAWN = 40  # rows on which a first equation can be trusted to choose more


def chosen_rows(train: int, refine: int | None) -> int:
    """How many of `run`'s training rows are chosen by refining. The others are drawn."""
    if refine is None:
        return max(min(round(REFINED_SHARE * train), train - FEWEST_DRAWN), 0)
    if refine and not 0 < refine <= train - 2:
        raise UserError(
            f"--refine is part of the {train} training rows, and must leave some to draw"
        )
    return refine
