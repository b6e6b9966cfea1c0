"""The one reader of users' tables: CSV, TSV, aligned text and xlsx, as people save them.

`sources` turns a file into rows of text, `layout` finds the header among them, `values` reads
each cell, and `reader` gathers the columns into a `Table`.
"""
