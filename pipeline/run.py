"""Generate, then model: from a study or a deck to equations and a report."""

import argparse
import sys

from pipeline import generate
from pipeline.cli.command import run_command
from pipeline.cli.modelling_options import (
    add_modelling_arguments,
    model_command,
    modelling_options,
    selection,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    generate.add_simulation_arguments(parser)
    add_modelling_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from caffeine.compiling import compile_in_background

    compile_in_background()
    options = modelling_options(args)  # a mistake shows before the simulations, not after
    generate.execute(args)

    from pipeline.cli.terminal import conclude, terminal
    from pipeline.modelling.loading import load_task
    from pipeline.store.dataset import read_dataset
    from pipeline.workflows.modelling import model_task

    args.seed = read_dataset(args.out).seed
    task = load_task(args.out, selection(args))
    with terminal() as watcher:
        watcher.task(task)
        results = model_task(
            task,
            args.out,
            seed=args.seed,
            jobs=args.jobs or -1,
            baselines=not args.no_baselines,
            command=model_command(args, args.out, args.out),
            watcher=watcher,
            **options,
        )
    return conclude(results, args.out)


if __name__ == "__main__":
    sys.exit(run_command("run"))
