"""The hot loops of an exact tree, compiled by Numba.

Three terms run through all of them:

- An *entry* is one row in one sorted column, as `sorting/kernels` packs it. A node owns the same
  slice `start:stop` of every column's entries.
- A name that starts with `int_` is a weight or a target as an integer, on a grid that is fitted
  to the node. Integer sums are exact, so no result depends on the order of rows.
- A *proxy* orders the splits of one node as their gains do, and is cheaper to work out, as in
  scikit-learn. Proxies of different nodes cannot be compared.

Kernels never allocate and never hold the GIL. Their callers pass in all scratch space.
"""
