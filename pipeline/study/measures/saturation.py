"""How far MOS transistors are into saturation, from every device's operating point."""

from collections.abc import Mapping
from functools import lru_cache

from pipeline.spice.failure import SampleError
from pipeline.text.wording import listing

OFF = -0.35  # volts of overdrive: about four decades of current below that at the threshold
_LEAKAGE = 1e-11  # amperes
_LEAST_GM_OVER_ID = 1e-3  # per volt; with less, the current is leakage that the gate cannot move


def headroom(devices: Mapping[str, float], name: str, *, off: float = OFF) -> float:
    """|vds| - |vdsat|, or a negative overdrive if it is off. For a subcircuit, the least inside.

    `devices` has keys such as "@m.x1.m1[vds]".
    """
    found = [name] if f"@{name}[vds]" in devices else _inside(tuple(devices), name)
    return min(_headroom(devices, transistor, off) for transistor in found)


@lru_cache(256)
def _inside(keys: tuple[str, ...], name: str) -> list[str]:
    """ngspice calls `m1` inside `x1` "m.x1.m1"."""
    transistors = [key[1:].removesuffix("[vds]") for key in keys if key.endswith("[vds]")]
    paths = {full: full.partition(".")[2] or full for full in transistors}
    found = [full for full, path in paths.items() if f"{path}.".startswith(f"{name}.")]
    if not found:
        others = listing(paths.values(), 12) or "none"
        raise SampleError("deck", f"there is no MOS device {name}; the deck has {others}")
    return found


def _headroom(devices: Mapping[str, float], transistor: str, off: float) -> float:
    def read(*spellings: str) -> float:
        for key in (f"@{transistor}[{spelling}]" for spelling in spellings):
            if key in devices:
                return devices[key]
        raise SampleError("deck", f"the model of {transistor} gives no {spellings[0]}")

    vds = read("vds")
    excess = abs(vds) - abs(read("vdsat", "vdss"))
    if f"@{transistor}[vth]" in devices:
        overdrive = read("vgs") - min(vds, 0) - read("vth")  # a negative vds swaps the terminals
        return min(overdrive, excess) if overdrive < off else excess
    # The oldest models give no threshold.
    current = abs(read("id", "ids"))
    only_leaks = current < _LEAKAGE or abs(read("gm")) < _LEAST_GM_OVER_ID * current
    return off if only_leaks and excess > 0 else excess
