"""From a SPICE netlist to short, accurate design equations."""

import argparse
import sys

from pipeline.cli.command import run_command

COMMANDS = {
    "run": "generate, refine and model",
    "generate": "simulate a study or a deck over a sample of its designables",
    "model": "find equations for a dataset or a table",
    "refine": "simulate where the equations are least sure, and improve them",
    "predict": "evaluate saved equations on a table",
    "export": "write saved equations as Python, LaTeX, SPICE or Verilog-A",
    "verify": "check one design at every corner, and over random draws",
    "size": "find a design that meets specs, confirmed in SPICE",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="caffeine-spice", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return run_command(parser.parse_args(sys.argv[1:2]).command, sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
