"""Find the best design that meets specs, straight from the netlist, and confirm it in SPICE.

Exits with status 1, and gives the nearest design, if the specs cannot be met.
"""

import argparse
import sys
from pathlib import Path

from pipeline.cli.command import FAILED, INTERRUPTED, run_command
from pipeline.cli.corner_options import add_corner_arguments
from pipeline.cli.output import print_utf8
from pipeline.cli.simulation_options import (
    add_simulator_arguments,
    add_vary_argument,
    count,
    show_messages,
    simulator_options,
)
from pipeline.errors import UserError
from pipeline.store.files import DEFAULT_FOLDER

SIZED_FILE = "sized.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "study",
        nargs="?",
        default=str(DEFAULT_FOLDER),
        metavar="STUDY",
        help="a deck, a study file, a bundled study or a generated folder (default: %(default)s)",
    )
    add_vary_argument(parser)
    add(
        "--require",
        action="append",
        default=[],
        metavar="SPEC",
        help='such as "gain>=55", "sigma(vos)<=1m" or "vdd=3", in quotes; repeat for more',
    )
    for flag in ("--minimize", "--maximize"):
        add(flag, action="append", default=[], metavar="FORMULA", help="of inputs and outputs")
    add_corner_arguments(parser)
    add(
        "--yield",
        type=float,
        dest="least_yield",
        metavar="FRACTION",
        help="the least share of random draws that must meet the specs, such as 0.99",
    )
    add("--sweep", metavar="RANGE", help='the objective against a bound, as in "fu>=5meg:50meg:7"')
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help=f"default: {SIZED_FILE} in a generated folder, or else in {DEFAULT_FOLDER}",
    )
    add("--simulations", type=count, metavar="N", help="the most (default: 1000; 3000 with draws)")
    add("--seed", type=int, default=0, help="of the search and the draws (default: %(default)s)")
    add(
        "--batch", type=count, metavar="N", help="designs at once (default: by the circuit's speed)"
    )
    add("--models", type=Path, metavar="MODELS", help="equations to show beside SPICE's values")
    add_simulator_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from pipeline.sizing.request import Request, is_generated
    from pipeline.sizing.sizer import size_design
    from pipeline.store.models import read_models

    if len(args.minimize + args.maximize) > 1:
        raise UserError("give one objective; make the others specs, or add them up in one formula")
    show_messages()
    out = args.out or Path(args.study if is_generated(args.study) else DEFAULT_FOLDER) / SIZED_FILE
    minimize, maximize = (next(iter(given), None) for given in (args.minimize, args.maximize))
    sized = size_design(
        args.study,
        Request(args.require, minimize, maximize, args.least_yield),
        vary=args.vary,
        corners=[*args.corner, *args.set],
        sweep=args.sweep,
        out=out,
        models=read_models(args.models) if args.models else None,
        simulations=args.simulations,
        seed=args.seed,
        batch=args.batch,
        **simulator_options(args),
    )
    print_utf8()
    print(sized.report(), end="\n\n", flush=True)
    print(f"wrote {out}, {out.stem}.inc, {out.stem}.html and {out.stem}_decks", file=sys.stderr)
    if sized.interrupted:
        print(f"interrupted; so far, {sized.verdict()}", file=sys.stderr)
        return INTERRUPTED
    print(sized.verdict() if sized.met else f"error: {sized.verdict()}", file=sys.stderr)
    return 0 if sized.met else FAILED


if __name__ == "__main__":
    sys.exit(run_command("size"))
