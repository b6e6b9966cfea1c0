"""The options of every command that simulates."""

import argparse
import logging
from pathlib import Path
from typing import Any

from pipeline.store.files import DEFAULT_FOLDER
from pipeline.text.numbers import parse_number, refuse_ambiguous

SIMULATOR_OPTIONS = ("jobs", "timeout", "scheduler", "allow_shell")
GENERATION_OPTIONS = (
    "vary",
    "train",
    "test",
    "edge",
    "around",
    "spread",
    "seed",
    "design",
    "overwrite",
)


def add_vary_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=RANGE",
        help="vary a .param, a component, temp or process, once for each: LOW:HIGH with any of "
        ":log, :int and :step=STEP, or listed values A,B,C",
    )


def add_simulator_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--jobs", type=count, metavar="N", help="processes (default: one a core)")
    add("--timeout", type=seconds, metavar="SECONDS", help="for one sample (default: 120)")
    add("--scheduler", metavar="ADDRESS", help="run the samples on this dask cluster")
    add("--allow-shell", action="store_true", help="let the deck run programs and write files")


def simulator_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in SIMULATOR_OPTIONS}


def add_generation_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "study",
        nargs="?",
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


def settle_study(args: argparse.Namespace) -> None:
    """With no STUDY, take that of the design to sample around, or else the OTA."""
    from pipeline.store.designs import source_of

    if args.study is None and args.around and (source := source_of(args.around)):
        args.study, args.vary = source[0], args.vary or source[1]
    args.study = args.study or "ota"


def generation_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in GENERATION_OPTIONS} | simulator_options(args)


def show_messages() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pipeline").setLevel(logging.INFO)


def count(text: str) -> int:
    value = seconds(text)
    if not value.is_integer():
        raise ValueError(text)
    return int(value)


def seconds(text: str) -> float:
    refuse_ambiguous(text)
    return parse_number(text)
