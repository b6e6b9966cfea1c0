"""Simulate a study, or a bare deck, over a sample of its designables.

Run the same command again to resume it, or with larger counts to extend it.
"""

import argparse
import re
import sys
from pathlib import Path

from pipeline.cli.command import run_command
from pipeline.cli.simulation_options import (
    add_simulator_arguments,
    add_vary_argument,
    count,
    show_messages,
    simulator_options,
)
from pipeline.errors import UserError
from pipeline.store.files import DEFAULT_FOLDER

_OPTIONS = ("vary", "train", "test", "edge", "around", "spread", "seed", "design", "overwrite")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_simulation_arguments(parser)
    parser.add_argument(
        "--replay", metavar="SET:ROW", help="only write the decks of one row, such as train:17"
    )


def add_simulation_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "study",
        nargs="?",
        default="ota",
        metavar="STUDY",
        help="a deck, a study file, or a bundled study: ota (default), miller, ring, sky130_ota",
    )
    add("--out", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="default: %(default)s")
    add_vary_argument(parser)
    add("--train", type=count, metavar="N", help="training rows (default: 243)")
    add("--test", type=count, metavar="N", help="test rows (default: 243)")
    add("--edge", type=count, metavar="N", help="test rows at corners of the box (default: 32)")
    add("--around", type=Path, metavar="FILE", help="sample near the design in this sized.json")
    add("--spread", type=float, metavar="SHARE", help="of each range, to each side (default: 0.1)")
    add("--seed", type=int, metavar="S", help="default: 0")
    add("--design", metavar="NAME", help="lhs (the default), optimised-lhs, sobol or orthogonal")
    add_simulator_arguments(parser)
    add("--overwrite", action="store_true", help="discard the samples already in DIR")


def execute(args: argparse.Namespace) -> None:
    from pipeline.simulation.generation import generate, write_replay

    show_messages()
    if not getattr(args, "replay", None):
        options = {name: getattr(args, name) for name in _OPTIONS}
        generate(args.study, args.out, **options, **simulator_options(args))
    elif row := re.fullmatch(r"(train|test|edge):(\d{1,9})", args.replay):
        print(*write_replay(args.out, row[1], int(row[2]), args.allow_shell), sep="\n")
    else:
        raise UserError("write --replay as train:ROW, test:ROW or edge:ROW")


if __name__ == "__main__":
    sys.exit(run_command("generate"))
