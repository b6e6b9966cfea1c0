"""The one reader of users' tables: CSV, TSV, aligned text, xlsx and simulators' exports.

`sources` turns a file into rows of text, unless one of `simulators` knows it. `layout` finds the
header, `rows` the data below it, `values` reads each cell, `columns` gathers them, and `reader`
makes the `Table`. `roles` says which of its columns are inputs.
"""
