"""What the simulator gave for one point, and the bytes that it is stored as."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pipeline.spice.failure import Failure

Reading = float | Failure
Plot = dict[str, np.ndarray | Failure]  # an expression or a vector's name -> its values
AXIS = ""  # in a plot, the frequencies, times or swept values


@dataclass
class Run:
    """What one of the study's benches gave."""

    results: dict[str, Reading] = field(default_factory=dict)  # that the deck itself reports
    plots: dict[str, Plot] = field(default_factory=dict)  # by analysis
    devices: dict[str, float] = field(default_factory=dict)  # such as "@m1[gm]"
    measured: dict[str, Reading] = field(default_factory=dict)  # of plots too long to keep


class Carried(NamedTuple):
    """A finished row from a folder of format 1, which kept nothing else."""

    digest: str  # of the study that it holds for
    readings: dict[str, Reading]


@dataclass
class Record:
    runs: dict[str, Run] = field(default_factory=dict)  # by a bench's source
    widths: dict[str, float] = field(default_factory=dict)
    failure: Failure | None = None  # of the whole simulation
    ngspice: str = ""  # the version
    allowed: float = 0.0  # the seconds that it had
    benches: int = 0  # how many it had to run
    carried: Carried | None = None

    def to_bytes(self) -> bytes:
        """A line of JSON, then the bytes of each array that it points into."""
        arrays = bytearray()

        def plain(item: Any) -> Any:
            if isinstance(item, np.ndarray):
                start = len(arrays)
                arrays.extend(item.tobytes())
                return {"array of": [item.dtype.str, item.size, start]}
            if isinstance(item, Failure):
                return {"failure of": [item.kind, item.reason]}
            return vars(item)

        return json.dumps(self, default=plain, separators=(",", ":")).encode() + b"\n" + arrays

    @classmethod
    def from_bytes(cls, data: bytes) -> "Record":
        text, _, arrays = data.partition(b"\n")

        def rich(item: dict[str, Any]) -> Any:
            if isinstance(item.get("array of"), list):
                return np.frombuffer(arrays, *item["array of"])
            if isinstance(item.get("failure of"), list):
                return Failure(*item["failure of"])
            return item

        fields = json.loads(text, object_hook=rich)
        fields["runs"] = {source: Run(**run) for source, run in fields["runs"].items()}
        fields["carried"] = fields["carried"] and Carried(*fields["carried"])
        return cls(**fields)
