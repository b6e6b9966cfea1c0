"""Simulate a study, or a bare deck, over a sample of its designables.

Run the same command again to resume it, or with larger counts to extend it.
"""

import argparse
import re
import sys

from pipeline.cli.command import run_command
from pipeline.cli.simulation_options import (
    add_generation_arguments,
    generation_options,
    settle_study,
    show_messages,
)
from pipeline.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generation_arguments(parser)
    parser.add_argument(
        "--replay", metavar="SET:ROW", help="only write the decks of one row, such as train:17"
    )


def execute(args: argparse.Namespace) -> None:
    from pipeline.simulation.generation import generate, write_replay

    show_messages()
    settle_study(args)
    if not getattr(args, "replay", None):
        generate(args.study, args.out, **generation_options(args))
    elif row := re.fullmatch(r"(train|test|edge):(\d{1,9})", args.replay):
        print(*write_replay(args.out, row[1], int(row[2]), args.allow_shell), sep="\n")
    else:
        raise UserError("write --replay as train:ROW, test:ROW or edge:ROW")


if __name__ == "__main__":
    sys.exit(run_command("generate"))
