"""What `model`, `refine` and `run` share: the options that say what to model, and how."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.cli.search_options import add_search_arguments, hand_equations, search_options

if TYPE_CHECKING:
    from pipeline.store.origin import Selection

_REPEATED = {
    "--target": ("NAME", "a column to model (default: a study's outputs)"),
    "--input": (
        "NAME",
        "a column to model it from (default: a study's designables, or all others)",
    ),
    "--ignore": ("NAME", "a column to leave out"),
    "--define": ("NAME=FORMULA", "a derived input or target, such as wl=w1*m1/l1"),
    "--where": ("CONDITION", "keep only the rows where this is true, such as pm>45"),
    "--unit": ("NAME=UNIT", "a column's unit"),
    "--formula": ("[TARGET=]FORMULA", "your own equation, to have only its constants fitted"),
}


def add_modelling_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to model (repeat an option for more)").add_argument
    for flag, (metavar, text) in _REPEATED.items():
        add(flag, action="append", default=[], metavar=metavar, help=text)
    add("--weight", default="", metavar="FORMULA", help="each row's weight: a column or a formula")
    add("--consistent-units", action="store_true", help="also an equation whose units balance")
    add("--no-textbook", action="store_true", help="leave the device quantities out")
    add("--no-baselines", action="store_true", help="skip the comparison")
    add_search_arguments(parser)


def selection(args: argparse.Namespace, **more: Any) -> "Selection":
    from pipeline.store.origin import Selection

    return Selection(
        targets=args.target,
        inputs=args.input,
        ignore=args.ignore,
        define=args.define,
        where=args.where,
        weight=args.weight,
        units=args.unit,
        seed=args.seed or 0,
        **more,
    )


def modelling_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those that the user gave, as `model_task` takes them."""
    options = search_options(args)
    if args.formula:
        options["formula"] = hand_equations(args.formula)
    if args.consistent_units:
        options["consistent_units"] = True
    if args.no_textbook:
        options["textbook"] = False
    return options


def repeating_command(args: argparse.Namespace, first: list[str], *more: str) -> str:
    """The command that repeats this run anywhere: files are named without their folders.

    `first` are its opening words, and `more` other options of `args` to include.
    """
    parser = argparse.ArgumentParser()
    add_modelling_arguments(parser)
    defaults = vars(parser.parse_args([])) | {"seed": 0} | dict.fromkeys(more)
    words = ["caffeine-spice", *first]
    for name, default in sorted(defaults.items()):
        value, flag = getattr(args, name), "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value not in (None, default):
            value = Path(value).name if name == "grammar" or isinstance(value, Path) else value
            words += [f"{flag}={item}" for item in (value if isinstance(value, list) else [value])]
    return shlex.join(words)
