"""Finding a design that meets specs, confirmed in SPICE.

request     reads the study and the `goals` into a `brief`
search      alternates a `descent` on an `exam`, the few conditions that bind, with an `audit`
            over all corners and, by way of `mismatch`, over random draws
descent     keeps designs in a `ledger`, and moves by the `step` that its `outlook` promises
sizer       runs all that, then a `tradeoff` or the hunt for a `conflict`, for a `result`
"""
