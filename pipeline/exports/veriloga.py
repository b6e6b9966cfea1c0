"""A Verilog-A module: the inputs are parameters, and each target is a variable and a port."""

from typing import ClassVar

from caffeine.model import Model
from caffeine.notation import Notation
from pipeline.exports.names import comments, identifiers
from pipeline.modelling.ranges import centre
from pipeline.store.models import SavedModels

_MODULE = "equations"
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


def write(saved: SavedModels, models: dict[str, Model]) -> str:
    names = identifiers(saved, {*_RESERVED.split(), _MODULE})
    ports = {target: _port(names[target], set(names.values())) for target in models}
    port_list = ", ".join(ports.values())
    notation = VerilogNotation([names[item.name] for item in saved.inputs])
    lines = [f"// {line}" for line in comments(saved, models, names)]
    lines += ['`include "disciplines.vams"', "", f"module {_MODULE}({port_list});"]
    lines += [f"    output {port_list};", f"    electrical {port_list};"]
    used = saved.used_inputs(models)
    lines += [f"    parameter real {names[item.name]} = {centre(item)!r};" for item in used]
    lines += [f"    (* retrieve *) real {names[target]};" for target in models]
    lines += ["", "    analog begin"]
    for item in used:
        name = names[item.name]
        lines.append(f"        if ({name} < {item.low!r} || {name} > {item.high!r})")
        lines.append(f'            $strobe("{name} is outside the modelled range");')
    for target, model in models.items():
        lines.append(f"        {names[target]} = {notation.write(model.expression)};")
        lines.append(f"        V({ports[target]}) <+ {names[target]};")
    return "\n".join([*lines, "    end", "endmodule", ""])


def _port(name: str, taken: set[str]) -> str:
    port = f"{name}_out"
    while port in taken:
        port += "_"
    return port
