"""Why a sample, or one of its outputs, has no number."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["deck", "convergence", "timeout", "crash", "width", "check", "measurement"]


@dataclass(frozen=True)
class Failure:
    kind: Kind  # "deck" is a mistake in the deck or study, which other values would not cure
    reason: str


class SampleError(Exception):
    """Raised where a failure is found; caught where it is recorded."""

    def __init__(self, kind: Kind, reason: str) -> None:
        super().__init__(kind, reason)
        self.failure = Failure(kind, reason)
