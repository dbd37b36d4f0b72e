"""Typed rows to a model. Only this package imports Numba."""
