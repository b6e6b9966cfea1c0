"""Write saved equations to standard output as Python, LaTeX, SPICE or Verilog-A."""

import argparse
import sys

from pipeline.cli.command import run_command
from pipeline.cli.output import print_utf8
from pipeline.cli.selection import add_selection_arguments
from pipeline.exports import FORMATS, WITH_PORTS, export_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection_arguments(parser)
    parser.add_argument("--format", choices=FORMATS, default="python", help="default: python")
    parser.add_argument(
        "--port",
        action="append",
        default=[],
        metavar="INPUT",
        help=f"an input that follows a node's voltage, in {' and '.join(WITH_PORTS)}",
    )


def execute(args: argparse.Namespace) -> None:
    from pipeline.modelling.cautions import cautions
    from pipeline.store.models import read_models

    saved = read_models(args.models)
    models = saved.select(args.target, args.model)
    for warning in cautions(saved, args.models, models):
        print(f"warning: {warning}", file=sys.stderr)
    print_utf8()
    sys.stdout.write(export_models(saved, models, args.format, args.port))


if __name__ == "__main__":
    sys.exit(run_command("export"))
