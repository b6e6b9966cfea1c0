"""What all commands share: parsing, one-line errors and exit statuses.

A command is a module with a docstring, `add_arguments(parser)` and `execute(args)`. It imports
its heavy libraries inside `execute`, so that `--help` answers at once.
"""

import argparse
import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pipeline.errors import UserError

FAILED = 1
INTERRUPTED = 130


def run_command(name: str, argv: Sequence[str] | None = None) -> int:
    """Run `pipeline.<name>` on the arguments and return its exit status."""
    command = importlib.import_module(f"pipeline.{name}")
    parser = argparse.ArgumentParser(prog=f"caffeine-spice {name}", description=command.__doc__)
    command.add_arguments(parser)
    args = parser.parse_args(argv)
    try:
        with _keeping_ctrl_c():
            return command.execute(args) or 0
    except BrokenPipeError:
        return FAILED
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
    except MemoryError:
        print("error: out of memory; use fewer rows or columns", file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    return FAILED


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in a callback from C. Numba's compiler then fails."""
    usual, dropped = sys.unraisablehook, []

    def hook(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            dropped.append(unraisable.exc_value)
        else:
            usual(unraisable)

    sys.unraisablehook = hook
    try:
        yield
    except Exception:
        if dropped:
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = usual
