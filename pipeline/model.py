"""Find equations for a generated dataset or any table, and compare them with black boxes.

Writes models.json, comparison.csv and report.html.
"""

import argparse
import sys
from pathlib import Path

from pipeline.cli.command import run_command
from pipeline.cli.modelling_options import (
    add_modelling_arguments,
    modelling_options,
    repeating_command,
    selection,
)
from pipeline.errors import UserError
from pipeline.store.files import DEFAULT_FOLDER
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


def execute(args: argparse.Namespace) -> int:
    from pipeline.store.dataset import DATASET_FILE

    data = args.data or args.out or DEFAULT_FOLDER
    if args.data is None and not (data / DATASET_FILE).exists():
        data = DEFAULT_FOLDER
    if not data.exists():
        hint = "" if args.data else "; run `generate` first, or name a table"
        raise UserError(f"{data} does not exist{hint}")
    out = args.out or (data if data.is_dir() else DEFAULT_FOLDER)
    options = modelling_options(args)

    from caffeine.compiling import compile_in_background

    compile_in_background()

    from pipeline.cli.terminal import conclude, terminal
    from pipeline.modelling.loading import load_task
    from pipeline.workflows.modelling import model_task

    task = load_task(data, selection(args, reading=read_options(args)), args.test)
    words = ["model", data.resolve().name, "--out", out.resolve().name]
    with terminal() as watcher:
        watcher.task(task)
        results = model_task(
            task,
            out,
            seed=args.seed,
            jobs=args.jobs or -1,
            baselines=not args.no_baselines,
            command=repeating_command(args, words, "test", "decimal", "capital_m", "sheet"),
            out_is_named=args.out is not None,
            watcher=watcher,
            **options,
        )
    return conclude(results, out)


if __name__ == "__main__":
    sys.exit(run_command("model"))
