"""Check one design against its specs, at every corner and over random draws.

Exits with status 1 if a spec is missed, or a corner fails to simulate.
"""

import argparse
import sys
from pathlib import Path

from pipeline.cli.command import FAILED, run_command
from pipeline.cli.corner_options import add_corner_arguments
from pipeline.cli.output import print_utf8
from pipeline.cli.simulation_options import (
    add_simulator_arguments,
    count,
    show_messages,
    simulator_options,
)

VERIFIED_FILE = Path("verified.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="a deck, a study file, a bundled name or a generated folder")
    add("--design", type=Path, metavar="FILE", help="a sized.json, or JSON of names and values")
    add_corner_arguments(parser)
    add(
        "--require",
        action="append",
        default=[],
        metavar="SPEC",
        help='such as "gain>=55" or "sigma(vos)<=1m", in quotes; repeat for more '
        "(default: those of the sized.json)",
    )
    add("--mc", type=count, metavar="N", help="simulations at each corner, over random draws")
    add("--seed", type=int, default=0, metavar="S", help="of those draws (default: 0)")
    add(
        "--yield",
        type=float,
        dest="least_yield",
        metavar="FRACTION",
        help="fail unless the yield is shown to be at least this, such as 0.99",
    )
    add(
        "--out",
        type=Path,
        default=VERIFIED_FILE,
        metavar="FILE",
        help="default: %(default)s; the report and the simulations go beside it",
    )
    add_simulator_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from pipeline.verification import summary
    from pipeline.verification.files import page_path
    from pipeline.verification.request import verify_design

    show_messages()
    result = verify_design(
        args.study,
        args.require,
        design=args.design,
        held=args.set,
        corners=args.corner,
        mc=args.mc,
        seed=args.seed,
        least_yield=args.least_yield,
        out=args.out,
        **simulator_options(args),
    )
    print_utf8()
    print(result, flush=True)
    print(f"wrote {args.out} and {page_path(args.out)}: {summary.effort(result)}", file=sys.stderr)
    return 0 if result.met else FAILED


if __name__ == "__main__":
    sys.exit(run_command("verify"))
