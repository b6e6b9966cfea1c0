"""What a user can say about a table that the file itself leaves open."""

import argparse
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    decimal: str | None = None  # "point" or "comma"
    capital_m: str | None = None  # "mega" or "milli"
    sheet: str | None = None


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading tables (needed only where a file is ambiguous)")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--capital-m", choices=["mega", "milli"], help="what the M of 1M means")
    group.add_argument("--sheet", help="the sheet of a workbook (default: the first with a table)")


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(args.decimal, args.capital_m, args.sheet)
