"""Simulators' own exports. Each reader gives a `Sweep`, or None for a file that is not its own."""

from pathlib import Path

from pipeline.tables.simulators import hspice, ltspice, maestro, ngspice, viva, xyce
from pipeline.tables.simulators.sweep import Export

_READERS = (
    hspice.read_measurements,
    ltspice.read_export,
    ltspice.read_log,
    maestro.read_detail,
    viva.read_traces,
    ngspice.read_print,
    ngspice.read_wrdata,
)


def find_sweep(lines: list[str], path: Path) -> Export | None:
    """The path is for Xyce, which keeps the values of its steps in a second file."""
    sweeps = (read(lines) for read in _READERS)
    return xyce.read_results(lines, path) or next(filter(None, sweeps), None)
