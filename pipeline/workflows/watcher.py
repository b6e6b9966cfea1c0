"""How a long job tells its caller what it is doing, and hands over results as they come."""

from caffeine import Scale
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.store.models import Target, Textbook


class Watcher:
    """This one ignores it all; the terminal's shows it."""

    def stage(self, doing: str, done: int, total: int) -> None:
        """`done` of `total` steps of this stage are over."""

    def note(self, text: str) -> None:
        """Something that happened on the way."""

    def task(self, task: Task) -> None:
        """The rows are loaded."""
        self.note("\nnote: ".join([task.summary(), *task.notes]))

    def textbook(self, output: Output, textbook: Textbook, scale: Scale) -> None:
        """An output's textbook equation, with misses on this scale, ahead of the searches."""

    def target(self, target: Target) -> None:
        """An output's search has ended."""
