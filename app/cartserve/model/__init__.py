"""The immutable model: its schema, its trees, the predictions that it gives, and its stored format.

Outside this package, only `training`, `explain` and `exports` know of nodes. All other code asks
a `Model` for `Predictions`.
"""
