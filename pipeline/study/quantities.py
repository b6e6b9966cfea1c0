"""Devices' operating points under the names that a designer uses, such as `gm_m1`."""

import re
from collections.abc import Iterable

from pydantic import BaseModel

from pipeline.study.record import Record

_UNITS = {"g": "S", "i": "A", "c": "F", "v": "V", "r": "ohm"}
_PARAMETER = re.compile(r"@(?:\w\.)?(.*)\[(\w+)\]")


class Quantity(BaseModel):
    name: str
    unit: str


def device_quantities(record: Record) -> dict[str, float]:
    """Those of the first bench that has any."""
    devices = next((run.devices for run in record.runs.values() if run.devices), {})
    named = ((_PARAMETER.sub(r"\2_\1", key).replace(".", "_"), v) for key, v in devices.items())
    return {name: value for name, value in named if name[0] in _UNITS}


def device_columns(rows: Iterable[dict[str, float]]) -> list[Quantity]:
    """The columns worth writing, given every row's quantities."""
    names = {name: None for row in rows for name in row}
    return [Quantity(name=name, unit=_UNITS[name[0]]) for name in names]
