"""Each measurement's name in the study file, its analysis and its unit."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.study.measures import delay, periodic, response, stability, steps, sweeps
from pipeline.study.measures.curves import failed, window

_WINDOWED = {"tran": "transient", "dc": "sweep"}


class Measure(NamedTuple):
    analysis: str
    unit: str
    function: Callable[..., float]
    signals: tuple[str, ...] = ("of",)  # the keys that name them
    scale: str = ""  # ngspice's name for the axis, where a DC sweep of one kind is needed

    @property
    def plot(self) -> str:
        """Its key among a run's plots."""
        return f"{self.analysis} {self.scale}".strip()

    @property
    def settings(self) -> list[str]:
        windowed = ["start", "stop"] if self.analysis in _WINDOWED else []
        return [*(self.function.__kwdefaults__ or ()), *windowed]


def _value(_: np.ndarray, signal: np.ndarray) -> float:
    return signal[0].real


MEASURES = {
    "op": Measure("op", "", _value),
    "offset": Measure("op", "V", _value),
    "power": Measure("op", "W", _value),
    "gain": Measure("ac", "dB", response.gain),
    "bandwidth": Measure("ac", "Hz", response.bandwidth),
    "low_corner": Measure("ac", "Hz", response.low_corner),
    "psrr": Measure("ac", "dB", response.rejection),
    "cmrr": Measure("ac", "dB", response.rejection),
    "fu": Measure("ac", "Hz", stability.unity_gain_frequency),
    "phase_margin": Measure("ac", "deg", stability.phase_margin),
    "gain_margin": Measure("ac", "dB", stability.gain_margin),
    "slew": Measure("tran", "V/s", steps.slew),
    "settling": Measure("tran", "s", steps.settling),
    "overshoot": Measure("tran", "%", steps.overshoot),
    "delay": Measure("tran", "s", delay.delay, signals=("of", "after")),
    "frequency": Measure("tran", "Hz", periodic.frequency),
    "thd": Measure("tran", "%", periodic.distortion),
    "average": Measure("tran", "", sweeps.average),
    "swing": Measure("tran", "V", sweeps.swing),
    "dc": Measure("dc", "", sweeps.value_at),
    "tempco": Measure("dc", "ppm/K", sweeps.temperature_coefficient, scale="temp-sweep"),
    "line_regulation": Measure("dc", "V/V", sweeps.regulation, scale="v-sweep"),
    "load_regulation": Measure("dc", "V/A", sweeps.regulation, scale="i-sweep"),
    "noise": Measure("noise", "V", _value),
}


def measure(name: str, axis: np.ndarray, *signals: np.ndarray, **settings: float) -> float:
    """One finite number. Raises `SampleError`, with the reason, where there is none."""
    chosen = MEASURES[name]
    if chosen.analysis in _WINDOWED:
        ends = settings.pop("start", None), settings.pop("stop", None)
        parts = [window(axis, signal, *ends, _WINDOWED[chosen.analysis]) for signal in signals]
        axis, signals = parts[0][0], tuple(signal for _, signal in parts)
    with np.errstate(all="ignore"):
        value = float(chosen.function(axis, *signals, **settings))
    if not math.isfinite(value):
        raise failed(f"the {name} is not a finite number")
    return value
