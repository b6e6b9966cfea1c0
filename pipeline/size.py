"""Find a design that meets specs: optimise on the equations, and confirm it in SPICE.

Exits with status 1, and gives the nearest design, if the specs cannot be met.
"""

import argparse
import logging
import sys
from pathlib import Path

from pipeline.cli.command import FAILED, INTERRUPTED, run_command
from pipeline.cli.output import print_utf8
from pipeline.cli.simulation_options import count, seconds
from pipeline.errors import UserError
from pipeline.store.files import DEFAULT_FOLDER

DEFAULT_SIMULATIONS = 30
SIZED_FILE = "sized.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        default=DEFAULT_FOLDER,
        metavar="DIR",
        help="a generated folder (default: %(default)s)",
    )
    add(
        "--require",
        action="append",
        default=[],
        metavar="SPEC",
        help='such as "gain>=55", "abs(voffset)<=5m" or "vdd=3", in quotes; repeat for more',
    )
    for flag in ("--minimize", "--maximize"):
        add(flag, action="append", default=[], metavar="FORMULA", help="of inputs and outputs")
    add("--out", type=Path, metavar="FILE", help=f"default: DIR/{SIZED_FILE}; decks go beside it")
    add("--models", type=Path, metavar="MODELS", help="a models.json (default: the one in DIR)")
    add(
        "--simulations",
        type=count,
        default=DEFAULT_SIMULATIONS,
        metavar="N",
        help="the most to run (default: %(default)s)",
    )
    add("--timeout", type=seconds, metavar="SECONDS", help="for one (default: the study's)")
    add("--allow-shell", action="store_true", help="as it was given to `generate`")


def execute(args: argparse.Namespace) -> int:
    from pipeline.sizing.sizer import size_design
    from pipeline.store.models import read_models

    if len(args.minimize + args.maximize) > 1:
        raise UserError("give one objective; make the others specs, or add them up in one formula")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pipeline").setLevel(logging.INFO)
    out = args.out or args.folder / SIZED_FILE
    sized = size_design(
        args.folder,
        args.require,
        next(iter(args.minimize), None),
        next(iter(args.maximize), None),
        out=out,
        models=read_models(args.models) if args.models else None,
        simulations=args.simulations,
        timeout=args.timeout,
        allow_shell=args.allow_shell,
    )
    print_utf8()
    print(sized.report(), end="\n\n", flush=True)
    print(f"wrote {out}, and its decks in {out.with_name(out.stem)}_decks", file=sys.stderr)
    if sized.interrupted:
        print(f"interrupted; so far, {sized.verdict()}", file=sys.stderr)
        return INTERRUPTED
    print(sized.verdict() if sized.met else f"error: {sized.verdict()}", file=sys.stderr)
    return 0 if sized.met else FAILED


if __name__ == "__main__":
    sys.exit(run_command("size"))
