"""Numbers, names, formulas and wording, as users type and read them."""
