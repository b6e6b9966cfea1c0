"""The arguments with which `predict` and `export` pick equations from a `models.json`."""

import argparse
from pathlib import Path


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", type=Path, metavar="MODELS", help="a models.json, or its folder")
    parser.add_argument(
        "--target", action="append", default=[], metavar="NAME", help="an output (default: all)"
    )
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="[TARGET=]WHICH",
        help="best (the default), short, textbook, formula, or an equation's number in the report",
    )
