"""A Verilog-A module: inputs are parameters or ports, and each target is a variable and a port."""

from collections.abc import Iterable
from typing import ClassVar

from caffeine.notation import Notation
from pipeline.exports.circuit import (
    MODULE,
    Pins,
    continued,
    default,
    pin_notes,
    pins_of,
    port_values,
    range_tests,
)
from pipeline.exports.comments import comments
from pipeline.exports.names import Identifiers
from pipeline.exports.program import ZERO_CELSIUS, Program

# The keywords of Verilog-AMS, and the names that disciplines.vams declares.
_RESERVED = """
    above abs absdelay absdelta abstol ac_stim access acos acosh aliasparam always analog analysis
    and asin asinh assert assign atan atan2 atanh automatic begin branch buf bufif0 bufif1 case
    casex casez ceil cell cmos config connect connectmodule connectrules continuous cos cosh cross
    ddt ddt_nature ddx deassign default defparam design disable discipline discrete domain
    driver_update edge else end endcase endconfig endconnectrules enddiscipline endfunction
    endgenerate endmodule endnature endparamset endprimitive endspecify endtable endtask event
    exclude exp expm1 final_step flicker_noise floor flow for force forever fork from function
    generate genvar ground highz0 highz1 hypot idt idt_nature idtmod if ifnone incdir include inf
    initial initial_step inout input instance integer join laplace_nd laplace_np laplace_zd
    laplace_zp large last_crossing liblist library limexp ln ln1p localparam log macromodule max
    medium merged min module nand nature negedge net_resolution nmos noise_table noise_table_log
    nor noshowcancelled not notif0 notif1 or output parameter paramset pmos posedge potential pow
    primitive pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent rcmos real
    realtime reg release repeat resolveto rnmos root rpmos rtran rtranif0 rtranif1 scalared
    showcancelled signed sin sinh slew small specify specparam split sqrt string strong0 strong1
    supply0 supply1 table tan tanh task time timer tran tranif0 tranif1 transition tri tri0 tri1
    triand trior trireg units unsigned use uwire vectored wait wand weak0 weak1 while white_noise
    wire wor wreal xnor xor zi_nd zi_np zi_zd zi_zp
    logic ddiscrete electrical voltage current magnetic thermal kinematic kinematic_v rotational
    rotational_omega Current Charge Voltage Flux Magneto_Motive_Force Temperature Power Position
    Velocity Acceleration Impulse Force Angle Angular_Velocity Angular_Acceleration Angular_Force
    I Q V Phi MMF Temp Pwr Pos Vel Acc Imp F Theta Omega Alpha Tau
"""


class VerilogNotation(Notation):
    functions: ClassVar = {"log": "ln", "log10": "log"}


_PLAIN = VerilogNotation([])


def write(program: Program) -> str:
    names = Identifiers(program.columns, {*_RESERVED.split(), MODULE})
    pins = pins_of(program, names)
    voltages = {name: f"V({pin})" for name, pin in pins.inputs.items()}
    points = port_values(program, voltages, _PLAIN)
    body, tests = _checks(program, names), range_tests(program, voltages, _PLAIN)
    inner: list[str] = []
    for routine in program.routines:
        name = names[routine.name]
        steps = [names.fresh(f"{name}_{step.name}") for step in routine.steps]
        written = routine.written(VerilogNotation, names, steps)
        lines = _assignments([*steps, name], [*written.steps, written.result])
        if program.ports:
            steps.append(names.fresh(f"{name}_inner"))
            nearest, further = (_assignments(map(names.get, p), p.values()) for p in points)
            lines = [*further, *lines, f"{steps[-1]} = {name};", *nearest, *lines]
            lines.append(f"{name} = {continued(name, steps[-1])};")
        body += [*lines, *_guard(name, written.tests, program.follows_ports(routine))]
        body.append(f"V({pins.outputs[routine.name]}) <+ {name};")
        inner, tests = inner + steps, tests + written.tests
    body += [f"V({pins.valid}) <+ {_all_of(tests)} ? 1.0 : 0.0;"] * bool(pins.valid)
    heat = program.temperature
    notes = [f"{names[heat.name]} follows the circuit's temperature."] if heat else []
    return "\n".join(
        [
            *comments(program, names, "//", [*notes, *pin_notes(pins)]),
            *('`include "disciplines.vams"', "", f"module {MODULE}({', '.join(pins.all)});"),
            *(f"    {line}" for line in _declarations(program, names, pins, inner)),
            *("", "    analog begin"),
            *(f"        {line}" for line in body),
            *("    end", "endmodule", ""),
        ]
    )


def _declarations(program: Program, names: Identifiers, pins: Pins, steps: list[str]) -> list[str]:
    live = [names[item.name] for item in program.inputs if item not in program.parameters]
    return [
        *(f"input {pin};" for pin in pins.inputs.values()),
        f"output {', '.join(pins.all[len(pins.inputs) :])};",
        f"electrical {', '.join(pins.all)};",
        *(f"parameter real {names[item.name]} = {default(item)!r};" for item in program.parameters),
        *(f"real {name};" for name in [*live, *steps]),
        *(f"(* retrieve *) real {names[routine.name]};" for routine in program.routines),
    ]


def _checks(program: Program, names: Identifiers) -> list[str]:
    """Read the temperature, and check the ranges of all but the ports."""
    lines = []
    for item in (item for item in program.inputs if item not in program.ports):
        name = names[item.name]
        if item == program.temperature:
            lines.append(
                f"{name} = $temperature{'' if item.unit == 'K' else f' - {ZERO_CELSIUS}'};"
            )
        lines.append(f"if ({name} < {item.low!r} || {name} > {item.high!r})")
        lines.append(f'    $strobe("{name} is outside the modelled range");')
    return lines


def _assignments(names: Iterable[object], values: Iterable[str]) -> list[str]:
    return [f"{name} = {value};" for name, value in zip(names, values, strict=True)]


def _guard(name: str, tests: list[str], may_change: bool) -> list[str]:
    """Where the equation does not hold, the output is NaN, or 0 if a port may yet move on."""
    if may_change:
        return [f"{name} = {_all_of(tests)} ? {name} : 0.0;"]
    return [
        f"if (!{_all_of(tests)})",
        f'    $strobe("the equation for {name} does not hold here");',
        f"{name} = {name}*sqrt({_all_of(tests)} ? 1.0 : -1.0);",
    ] * bool(tests)


def _all_of(tests: list[str]) -> str:
    return "(" + " && ".join(f"({test})" for test in tests) + ")"
