"""From what ngspice reports of an instance to the quantities of its equivalent circuit."""

import math
from collections.abc import Callable, Mapping

from pipeline.spice.devices import key
from pipeline.spice.elements import Kind
from pipeline.spice.instances import Instance

Reported = Callable[[str], float]  # NaN for what the model does not report
# Besides the parameters: whether drain and source have changed places; the value that small signals
# see; and the current that a voltage source gives.
REVERSED, SIGNAL, LOAD = "reversed", "ac", "load"


def quantities_of(instance: Instance, devices: Mapping[str, float]) -> dict[str, float]:
    """Signs are those of an n-type device, and a MOS's drain is whichever end acts as one."""

    def reported(parameter: str) -> float:
        return devices.get(key(instance, parameter), math.nan)

    found = _READERS[instance.letter][1](reported)
    return {name: value for name, value in found.items() if math.isfinite(value)}


def kind_of(instance: Instance) -> Kind:
    return _READERS[instance.letter][0]


def _mos(of: Reported) -> dict[str, float]:
    is_reversed = of("vds") < 0
    vgs = of("vgs") - min(of("vds"), 0)
    if math.isnan(of("cgg")):
        gate = (of("cgd"), of("cgs")) if is_reversed else (of("cgs"), of("cgd"))
        junctions, threshold = (of("cbd"), of("cbs")), abs(of("von"))
        rest = {"cgb": of("cgb")}
    else:
        width = of("w") * of("m")
        gate = _or_0(of("cgso") * width) - of("cgs"), _or_0(of("cgdo") * width) - of("cgd")
        junctions, threshold = (of("capbd"), of("capbs")), of("vth")
        rest = {"cgb": of("cgg") + of("cgs") + of("cgd"), "cm": of("cgd") - of("cdg")}
    cdb, csb = junctions[::-1] if is_reversed else junctions
    return {
        **{"id": abs(of("id")), "gm": of("gm"), "gds": of("gds"), "gmb": of("gmbs")},
        **{"cgs": gate[0], "cgd": gate[1], "cdb": cdb, "csb": csb, **rest},
        **{"vov": vgs - threshold, "vdsat": abs(of("vdsat")), "vgs": vgs, "vds": abs(of("vds"))},
        REVERSED: float(is_reversed) if math.isfinite(of("vds")) else math.nan,
    }


def _compiled_mos(of: Reported) -> dict[str, float]:
    return {
        **{name: of(name) for name in ("gm", "gds", "gmb", "cgb", "vgs", "vds")},
        **{"cgs": of("cgs") + _or_0(of("cgsol")), "cgd": of("cgd") + _or_0(of("cgdol"))},
        **{"id": abs(of("ids")), "cdb": of("cjd"), "csb": of("cjs")},
        **{"vov": of("vgs") - of("vth"), "vdsat": of("vdss")},
    }


def _bipolar(of: Reported) -> dict[str, float]:
    return {
        **{name: abs(of(name)) for name in ("ic", "ib", "gm", "cpi", "cmu", "vbe")},
        **{"rpi": _inverse(of("gpi")), "ro": _inverse(of("go")), "rb": _inverse(of("gx"))},
        "ccs": of("csub"),
    }


def _diode(of: Reported) -> dict[str, float]:
    return {name: abs(of(name)) for name in ("id", "gd", "cd", "vd")}


def _resistor(of: Reported) -> dict[str, float]:
    """One whose `ac` value differs opens or closes a loop for that analysis alone."""
    value, signal = (of(name) * _inverse(of("m")) for name in ("resistance", "ac"))
    return {"value": value} | ({SIGNAL: signal} if signal != value and signal else {})


def _source(of: Reported) -> dict[str, float]:
    signal = of("acmag") * math.cos(math.radians(of("acphase")))
    return {"value": abs(of("dc")), SIGNAL: signal, LOAD: abs(of("i"))}


def _value(parameter: str) -> Callable[[Reported], dict[str, float]]:
    return lambda of: {"value": of(parameter)}


def _or_0(value: float) -> float:
    return value if math.isfinite(value) else 0.0


def _inverse(value: float) -> float:
    return 1 / value if value else math.nan


_READERS: dict[str, tuple[Kind, Callable[[Reported], dict[str, float]]]] = {
    "m": ("mos", _mos),
    "n": ("mos", _compiled_mos),
    "q": ("bipolar", _bipolar),
    "d": ("diode", _diode),
    "r": ("r", _resistor),
    "c": ("c", _value("capacitance")),
    "l": ("l", _value("inductance")),
    "g": ("g", _value("gain")),
    "e": ("e", _value("gain")),
    "v": ("v", _source),
    "i": ("i", _source),
}
