import numpy as np
import pandas as pd

from pipeline.modelling.loading import load_task
from pipeline.store.origin import Selection
from pipeline.workflows.modelling import model_task


def test_a_gain_in_decibels_is_twenty_times_the_logarithm_of_a_ratio():
    gm, rd, rs = np.random.default_rng(0).uniform([1e-3, 1e3, 50], [8e-3, 9e3, 900], (60, 3)).T
    table = pd.DataFrame(
        {"gm": gm, "rd": rd, "rs": rs, "a": 20 * np.log10(gm * rd / (1 + gm * rs))}
    )
    task = load_task(table, Selection(targets=["a"], inputs=["gm", "rd", "rs"], units=["a=dB"]))
    short = (
        model_task(task, effort=0.3, jobs=1, baselines=False).models.target("a").equation("short")
    )
    assert short.text in ("20*log10(gm*rd/(gm*rs + 1))", "20*log10(rd/(1/gm + rs))")
    assert short.inside.worst < 1e-9
