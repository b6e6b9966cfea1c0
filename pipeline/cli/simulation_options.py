"""The options of every command that simulates."""

import argparse
import logging
from typing import Any

from pipeline.text.numbers import parse_number, refuse_ambiguous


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
    return {name: getattr(args, name) for name in ("jobs", "timeout", "scheduler", "allow_shell")}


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
