"""Simulate the designs that teach most, add them to the training rows, and improve the equations.

Each output is modelled again with the options that it had; any given here replace those.
"""

import argparse
import sys
from pathlib import Path

from pipeline.cli.command import run_command
from pipeline.cli.search_options import add_search_arguments, search_options
from pipeline.cli.simulation_options import add_simulator_arguments, count, simulator_options
from pipeline.store.files import DEFAULT_FOLDER
from pipeline.workflows.budget import REFINE_SIMULATIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        default=DEFAULT_FOLDER,
        metavar="DIR",
        help="a generated folder (default: %(default)s)",
    )
    add(
        "--simulations",
        type=count,
        default=REFINE_SIMULATIONS,
        metavar="N",
        help="default: %(default)s",
    )
    add(
        "--target",
        action="append",
        default=[],
        metavar="NAME",
        help="an output to choose the designs for (default: all)",
    )
    add("--seed", type=int, help="default: as before")
    add("--no-baselines", action="store_true", help="skip the comparison")
    add_simulator_arguments(parser)
    add_search_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from caffeine.compiling import compile_in_background

    compile_in_background()

    from pipeline.cli.terminal import conclude, terminal
    from pipeline.modelling.options import ModellingOptions
    from pipeline.workflows.refining import refine_folder

    given = search_options(args) | ({} if args.seed is None else {"random_state": args.seed})
    options = ModellingOptions(given, args.jobs or -1, not args.no_baselines)
    with terminal() as watcher:
        results = refine_folder(
            args.folder, args.simulations, args.target, options, simulator_options(args), watcher
        )
    return conclude(results, args.folder)


if __name__ == "__main__":
    sys.exit(run_command("refine"))
