"""The hot loops of boosting, compiled by Numba.

Four terms run through all of them:

- A *column* holds one byte for each row: its bin. A feature is one column, or several if it is a
  category of very many levels.
- A *pair* is two integers: a gradient, and a hessian whose low bits hold a count of rows. They lie
  on a grid that is fitted to each tree. Integer sums are exact, so threads change no result.
- A *step* is what a node would add to its rows' scores, before the learning rate.
- A *shard* is the run of rows that one thread owns. All threads grow the same tree side by side,
  each with its own copy of the nodes, and meet to share their histograms and best splits.

Kernels never allocate and never hold the GIL. Their callers pass in all scratch space.
"""
