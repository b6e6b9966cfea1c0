"""Finding a design that meets specs, confirmed in SPICE.

`goals` reads the specs, and `trials` simulates designs. `surrogate` and `validity` predict the
outputs and the checks from the equations and the trials; `planner` finds their optimum; `search`
is the loop over all these, and `sizer` the way from a generated folder to a `result`.
"""
