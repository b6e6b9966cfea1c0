"""The built-in measurements: pure functions of an axis and the signals along it.

`response` and `stability` measure AC sweeps, through `bode`; `steps`, `delay` and `periodic`
measure transients; `sweeps` measures DC sweeps; `saturation` judges an operating point.
A function's keyword arguments are its settings in the study file.
"""

from pipeline.study.measures.catalogue import MEASURES, measure

__all__ = ["MEASURES", "measure"]
