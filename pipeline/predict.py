"""Evaluate saved equations on a table. Writes CSV to standard output, a column a target."""

import argparse
import sys
from pathlib import Path

from pipeline.cli.command import run_command
from pipeline.cli.output import print_utf8
from pipeline.cli.selection import add_selection_arguments
from pipeline.tables.options import add_table_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection_arguments(parser)
    parser.add_argument("table", type=Path, metavar="TABLE", help="the inputs, matched by name")
    add_table_arguments(parser)


def execute(args: argparse.Namespace) -> None:
    from pipeline.modelling.cautions import cautions
    from pipeline.modelling.prediction import predict_table, write_csv
    from pipeline.store.models import read_models
    from pipeline.tables.reader import read_table

    saved = read_models(args.models)
    models = saved.select(args.target, args.model)
    table = read_table(args.table, read_options(args))
    predictions, warnings = predict_table(saved, models, table)
    for note in table.notes:
        print(f"note: {note}", file=sys.stderr)
    for warning in cautions(saved, args.models, models) + warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print_utf8()
    write_csv(predictions, sys.stdout)


if __name__ == "__main__":
    sys.exit(run_command("predict"))
