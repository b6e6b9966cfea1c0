"""Standard output, for commands whose results hold users' names."""

import io
import sys


def print_utf8() -> None:
    """Whatever the locale: a redirected result is a file, and we read files as UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
