"""`CaffeineRegressor`'s parameters on the command line. It keeps the defaults and the checks."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from pipeline.errors import UserError

_PLAIN = ("max_size", "max_time", "effort", "max_terms", "max_depth", "search", "grammar", "loss")


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the search").add_argument
    add("--max-size", type=int, metavar="NODES", help="largest equation (default: 120)")
    add("--effort", type=float, metavar="FACTOR", help="multiplies the work done (default: 1)")
    add("--max-time", type=float, metavar="SECONDS", help="search each target this long instead")
    add("--operators", metavar="A,B,...", help="the functions allowed, such as log,sqrt,max")
    add("--exponents", metavar="A,B,...", help="the powers allowed, as in --exponents=-1,1/2,1,2")
    add("--max-terms", type=int, metavar="N", help="most terms in an equation")
    add("--max-depth", type=int, metavar="N", help="deepest nesting of functions")
    add("--start", action="append", metavar="[TARGET=]EQUATION", help="a hand equation to improve")
    add("--search", choices=["guided", "whigham", "ge", "sux"], help="default: guided")
    add("--grammar", help="for whigham and ge: canonical (the default), simple, or a BNF file")
    add("--introns", action="store_true", help="for whigham and ge: carry unexpressed genes")
    add("--evolution", action="append", metavar="NAME=VALUE", help="such as population=200")
    add("--loss", choices=["auto", "relative", "squared", "tube"], help="default: auto")
    add("--tube", action="append", metavar="NAME=VALUE", help="a setting of the tube loss")


def search_options(args: argparse.Namespace) -> dict[str, Any]:
    """The parameters that the user gave."""
    if not 0 <= (args.seed or 0) < 2**32:
        raise UserError(f"--seed must be from 0 to {2**32 - 1}")
    options = {name: getattr(args, name) for name in _PLAIN if getattr(args, name) is not None}
    if args.introns:
        options["introns"] = True
    if args.grammar and Path(args.grammar).is_file():
        options["grammar"] = Path(args.grammar).read_text(encoding="utf-8-sig", errors="replace")
    if args.operators is not None:
        options["operators"] = _items(args.operators)
    if args.exponents is not None:
        options["exponents"] = [_exponent(item) for item in _items(args.exponents)]
    if args.start:
        options["start"] = hand_equations(args.start)
    if args.tube:
        from caffeine import Tube

        options["loss"] = _settings(Tube, "--tube", args.tube)
    if args.evolution:
        from caffeine.papers.evolution import Evolution

        options["evolution"] = _settings(Evolution, "--evolution", args.evolution)
    return options


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _exponent(text: str) -> float:
    above, _, below = text.partition("/")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError) as error:
        raise UserError(f"--exponents: {text!r} is not a number such as 2, -0.5 or 1/3") from error


def hand_equations(texts: list[str]) -> str | dict[str, str]:
    """By target, or one alone."""
    from pipeline.modelling.formulas import assignment

    if "" not in (equations := dict(map(assignment, texts))):
        return equations
    if len(texts) > 1:
        raise UserError("write each of several hand equations as TARGET=EQUATION")
    return texts[0]


def _settings(kind: type, flag: str, settings: list[str]) -> Any:
    """A dataclass from `NAME=VALUE` texts."""
    from pydantic import TypeAdapter, ValidationError

    given = dict(setting.partition("=")[::2] for setting in settings)
    known = [field.name for field in fields(kind)]
    if unknown := given.keys() - set(known):
        raise UserError(f"{flag} has no setting {min(unknown)!r}; it has {', '.join(known)}")
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join([flag, *map(str, first["loc"])])
        raise UserError(f"{place}: {first['msg']}") from error
