"""From a study or a deck to equations and a report: generate, refine and model.

The training rows are first drawn, and then chosen where the equations are least sure.
"""

import argparse
import sys

from pipeline.cli.command import run_command
from pipeline.cli.modelling_options import (
    add_modelling_arguments,
    modelling_options,
    repeating_command,
    selection,
)
from pipeline.cli.simulation_options import (
    add_generation_arguments,
    count,
    generation_options,
    settle_study,
    show_messages,
    simulator_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generation_arguments(parser)
    parser.add_argument(
        "--refine",
        type=count,
        metavar="N",
        help="how many of the training rows are chosen (default: a fifth; none with --design)",
    )
    add_modelling_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from caffeine.compiling import compile_in_background

    compile_in_background()
    given = modelling_options(args)  # a mistake shows before the simulations, not after

    from pipeline.cli.terminal import conclude, terminal
    from pipeline.modelling.options import ModellingOptions
    from pipeline.report.commands import run_words
    from pipeline.workflows.running import draw_rows, model_and_refine

    show_messages()
    settle_study(args)
    dataset, to_choose = draw_rows(args.study, args.out, args.refine, generation_options(args))
    args.seed = dataset.seed
    command = repeating_command(args, run_words(dataset, args.out, to_choose))
    given = {"random_state": args.seed} | given
    options = ModellingOptions(given, args.jobs or -1, not args.no_baselines, command)
    with terminal() as watcher:
        results = model_and_refine(
            args.out, selection(args), to_choose, options, simulator_options(args), watcher
        )
    return conclude(results, args.out)


if __name__ == "__main__":
    sys.exit(run_command("run"))
