"""Tables: from bytes to cells (`formats`), and from cells to numbers (`cells`).

Training learns a schema from a table (`dataset`). From then on, every table is encoded by
that schema (`encoding`). The same code reads a cell in both.
"""
