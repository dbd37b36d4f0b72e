"""The compiled loops that sort and hash columns.

An *entry* is one row in one column, packed into an integer as (rank, class, row). A column's
entries lie in order of rank, with missing values last.

A *dense* column has an entry for every row. In a *sparse* one, most rows have one *usual* value.
It has entries for its other rows, and a single one, the *stand-in*, for all of those.
"""
