"""The options that name corners, shared by `verify` and `size`."""

import argparse


def add_corner_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corner",
        action="append",
        default=[],
        metavar="NAME=A,B",
        help="such as process=tt,ss,ff or temp=-40,125; repeat for every combination",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="hold a parameter"
    )
