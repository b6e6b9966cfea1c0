"""A progress bar on standard error, if that is a terminal."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


def progress_bar(quiet: bool = False) -> Progress:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    is_off = quiet or not console.is_terminal
    return Progress(*columns, console=console, refresh_per_second=4, disable=is_off)
