"""Find equations for a generated dataset or any table, and compare them with black boxes.

Writes models.json, comparison.csv and report.html.
"""

import argparse
import atexit
import gc
import shlex
import sys
from pathlib import Path
from typing import Any

from pipeline.cli.command import INTERRUPTED, run_command
from pipeline.cli.output import print_utf8
from pipeline.cli.search_options import add_search_arguments, search_options
from pipeline.errors import UserError
from pipeline.store.files import DEFAULT_FOLDER, REPORT_FILE
from pipeline.tables.options import add_table_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help=f"a generated folder, or a CSV, TSV, text or xlsx table (default: {DEFAULT_FOLDER})",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"default: the folder DATA, or {DEFAULT_FOLDER}"
    )
    parser.add_argument(
        "--test", type=Path, metavar="TABLE", help="test rows (default: a quarter of a table)"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--jobs", type=int, default=-1, help="cores to use (default: all)")
    add_modelling_arguments(parser)
    add_table_arguments(parser)


def add_modelling_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that `run` takes too."""
    for flag, text in {
        "--target": "a column to model (default: a study's outputs)",
        "--input": "a column to model it from (default: a study's designables, or all others)",
        "--ignore": "a column to leave out",
    }.items():
        parser.add_argument(
            flag, action="append", default=[], metavar="NAME", help=f"{text}; repeat for more"
        )
    parser.add_argument("--no-baselines", action="store_true", help="skip the comparison")
    add_search_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    data = args.data or args.out or DEFAULT_FOLDER
    if args.data is None and not (data / "dataset.json").exists():
        data = DEFAULT_FOLDER
    if not data.exists():
        hint = "" if args.data else "; run `generate` first, or name a table"
        raise UserError(f"{data} does not exist{hint}")
    out = args.out or (data if data.is_dir() else DEFAULT_FOLDER)
    return model_data(args, data, out, test=args.test, reading=read_options(args))


def model_data(args: argparse.Namespace, data: Path, out: Path, **loading: Any) -> int:
    """Model `data` as the arguments say, show the results, and return the exit status."""
    from pipeline.modelling.problem import load_problem

    atexit.register(gc.freeze)  # or Python spends half a second at exit sweeping Numba's objects
    options = search_options(args)
    problem = load_problem(data, args.target, args.input, args.ignore, seed=args.seed, **loading)
    print(problem.summary(), *(f"note: {n}" for n in problem.notes), sep="\n", file=sys.stderr)

    from pipeline.cli.terminal import print_results, progress_display
    from pipeline.workflows.modelling import model_problem

    with progress_display() as progress:
        results = model_problem(
            problem,
            out,
            seed=args.seed,
            jobs=args.jobs or -1,
            baselines=not args.no_baselines,
            command=_command(args, data, out),
            progress=progress,
            **options,
        )
    print_utf8()
    print_results(results)
    ending = "interrupted; what was found so far is in" if results.interrupted else "report:"
    print(ending, out / REPORT_FILE, file=sys.stderr)
    return INTERRUPTED if results.interrupted else 0


def _command(args: argparse.Namespace, data: Path, out: Path) -> str:
    """The `model` command that repeats this run."""
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    defaults = vars(parser.parse_args([]))
    words = ["caffeine-spice", "model", str(data), "--out", str(out)]
    for name in sorted(defaults.keys() - {"data", "out", "jobs"}):
        value, flag = getattr(args, name, None), "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value not in (None, defaults[name]) and (name != "test" or isinstance(value, Path)):
            words += [f"{flag}={item}" for item in (value if isinstance(value, list) else [value])]
    return shlex.join(words)


if __name__ == "__main__":
    sys.exit(run_command("model"))
