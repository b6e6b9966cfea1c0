"""The elements of a circuit as small-signal analysis sees them, and the quantities of each kind."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, FiniteFloat

from pipeline.spice.instances import GROUND

Kind = Literal["mos", "bipolar", "diode", "r", "c", "l", "g", "e", "v", "i"]


class Parameter(NamedTuple):
    """Terminals are letters of `Equivalent.terminals`; x is the inner base, and 0 is ground."""

    unit: str
    meaning: str
    across: str = ""  # the two terminals between which it acts
    control: str = ""  # the two whose voltage drives it, if not those


class Equivalent(NamedTuple):
    terminals: str
    parameters: dict[str, Parameter]


def _valued(unit: str, meaning: str, terminals: str = "pn") -> Equivalent:
    return Equivalent(terminals, {"value": Parameter(unit, meaning, "pn", terminals[2:])})


EQUIVALENTS: dict[Kind, Equivalent] = {
    "mos": Equivalent(
        "dgsb",
        {
            "id": Parameter("A", "drain current", "ds"),
            "gm": Parameter("S", "transconductance", "ds", "gs"),
            "gds": Parameter("S", "output conductance", "ds"),
            "gmb": Parameter("S", "body transconductance", "ds", "bs"),
            "cgs": Parameter("F", "gate-source capacitance", "gs"),
            "cgd": Parameter("F", "gate-drain capacitance", "gd"),
            "cgb": Parameter("F", "gate-bulk capacitance", "gb"),
            "cdb": Parameter("F", "drain junction capacitance", "db"),
            "csb": Parameter("F", "source junction capacitance", "sb"),
            "cm": Parameter("F", "transcapacitance, cdg - cgd", "sd", "gs"),
            "vov": Parameter("V", "overdrive, vgs - vth"),
            "vdsat": Parameter("V", "saturation voltage"),
            "vgs": Parameter("V", "gate-source voltage", "gs"),
            "vds": Parameter("V", "drain-source voltage", "ds"),
        },
    ),
    "bipolar": Equivalent(
        "cbe",
        {
            "ic": Parameter("A", "collector current", "ce"),
            "ib": Parameter("A", "base current", "be"),
            "gm": Parameter("S", "transconductance", "ce", "xe"),
            "rpi": Parameter("ohm", "input resistance", "xe"),
            "ro": Parameter("ohm", "output resistance", "ce"),
            "rb": Parameter("ohm", "base resistance", "bx"),
            "cpi": Parameter("F", "base-emitter capacitance", "xe"),
            "cmu": Parameter("F", "base-collector capacitance", "xc"),
            "ccs": Parameter("F", "collector-substrate capacitance", "c0"),
            "vbe": Parameter("V", "base-emitter voltage", "be"),
        },
    ),
    "diode": Equivalent(
        "pn",
        {
            "id": Parameter("A", "current", "pn"),
            "gd": Parameter("S", "conductance", "pn"),
            "cd": Parameter("F", "capacitance", "pn"),
            "vd": Parameter("V", "voltage", "pn"),
        },
    ),
    "r": _valued("ohm", "resistance"),
    "c": _valued("F", "capacitance"),
    "l": _valued("H", "inductance"),
    "g": _valued("S", "transconductance", "pnab"),
    "e": _valued("", "gain", "pnab"),
    "v": _valued("V", "voltage"),
    "i": _valued("A", "current"),
}


class Element(BaseModel):
    """`values` gives each parameter the name of its column, or a number that no equation uses."""

    name: str
    kind: Kind
    nodes: list[str]
    values: dict[str, str | FiniteFloat] = {}
    ac: FiniteFloat = 0.0  # a source's signal
    bench: str = ""

    def at(self, terminals: str) -> list[str]:
        """The nodes of these terminals."""
        nodes = dict(zip(EQUIVALENTS[self.kind].terminals, self.nodes, strict=False))
        inner_base = f"{self.name} base" if "rb" in self.values else nodes.get("b", GROUND)
        return [(nodes | {"x": inner_base}).get(letter, GROUND) for letter in terminals]


def rails(elements: list[Element]) -> set[str]:
    """Ground, and the nodes that sources with no signal tie to it."""
    still = {GROUND}
    sources = [set(e.nodes) for e in elements if e.kind == "v" and not e.ac]
    while reached := [nodes for nodes in sources if nodes & still and nodes - still]:
        still = still.union(*reached)
    return still
