"""From a netlist or a table to equations, reports, exports and sized designs."""
