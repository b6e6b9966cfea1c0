"""Generate, then model: from a study or a deck to equations and a report."""

import argparse
import sys

from pipeline import generate, model
from pipeline.cli.command import run_command
from pipeline.cli.search_options import search_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    generate.add_simulation_arguments(parser)
    model.add_modelling_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from pipeline.store.dataset import read_dataset

    search_options(args)  # a mistake shows before the simulations, not after
    generate.execute(args)
    args.seed = read_dataset(args.out).seed
    return model.model_data(args, args.out, args.out)


if __name__ == "__main__":
    sys.exit(run_command("run"))
