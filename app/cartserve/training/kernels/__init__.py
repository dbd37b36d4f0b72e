"""The hot loops, compiled by Numba.

Glossary:

- entry: one row in one column, packed in an integer as (rank, class, row).
- list: a column's entries in rank order, missing ones last. A node owns the same slice
  `start:stop` of every list. One more list, the last, only keeps track of the node's rows.
- units, sums: a row's weight, and its weight times its target, as integers on a grid that is
  fitted to the node. Integer sums are exact, so a result never depends on the order of rows.
- score: a split's gain on that grid. Scores compare only within one node.

Kernels never allocate and never hold the GIL. Their callers pass in all scratch space.
"""
