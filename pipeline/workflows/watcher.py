"""How a long job tells its caller what it is doing, and hands over results as they come."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from caffeine import Scale
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.store.models import Target, Textbook

T = TypeVar("T")


class Watcher:
    """This one ignores it all; the terminal's shows it."""

    def track(self, doing: str, steps: Iterable[T], total: int) -> Iterator[T]:
        """The steps of one stage of the work."""
        return iter(steps)

    def note(self, text: str) -> None:
        """Something that happened on the way."""

    def task(self, task: Task) -> None:
        """The rows are loaded."""

    def earlier(self, targets: list[Target]) -> None:
        """The equations that this run sets out to improve."""

    def textbook(self, output: Output, textbook: Textbook, scale: Scale) -> None:
        """An output's textbook equation, with misses on this scale, ahead of the searches."""

    def target(self, target: Target) -> None:
        """An output's search has ended."""
