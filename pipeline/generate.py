"""Simulate a study, or a bare deck, over a sample of its designables.

Run the same command again to resume it, or with larger counts to extend it.
"""

import argparse
import logging
import re
import sys
from pathlib import Path

from pipeline.cli.command import run_command
from pipeline.errors import UserError
from pipeline.store.files import DEFAULT_FOLDER
from pipeline.text.numbers import parse_number

_OPTIONS = "vary train test seed design jobs timeout scheduler allow_shell overwrite"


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
    add(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH[:log|:int]",
        help="vary a .param, or temp; give it once for each",
    )
    add("--train", type=count, metavar="N", help="training rows (default: 243)")
    add("--test", type=count, metavar="N", help="test rows (default: 243)")
    add("--seed", type=int, metavar="S", help="default: 0")
    add("--design", metavar="NAME", help="lhs (the default), optimised-lhs, sobol or orthogonal")
    add("--jobs", type=count, metavar="N", help="processes (default: one a core)")
    add("--timeout", type=seconds, metavar="SECONDS", help="for one sample (default: 120)")
    add("--scheduler", metavar="ADDRESS", help="run the samples on this dask cluster")
    add("--allow-shell", action="store_true", help="let the deck run programs and write files")
    add("--overwrite", action="store_true", help="discard the samples already in DIR")


def count(text: str) -> int:
    value = parse_number(text)
    if not value.is_integer():
        raise ValueError(text)
    return int(value)


def seconds(text: str) -> float:
    return parse_number(text)


def execute(args: argparse.Namespace) -> None:
    from pipeline.simulation.generation import generate, write_replay

    logging.basicConfig(format="%(message)s")
    logging.getLogger("pipeline").setLevel(logging.INFO)
    if not getattr(args, "replay", None):
        generate(args.study, args.out, **{name: getattr(args, name) for name in _OPTIONS.split()})
    elif row := re.fullmatch(r"(train|test):(\d{1,9})", args.replay):
        print(*write_replay(args.out, row[1], int(row[2]), args.allow_shell), sep="\n")
    else:
        raise UserError("write --replay as train:ROW or test:ROW")


if __name__ == "__main__":
    sys.exit(run_command("generate"))
