"""Additive models: fit a smooth table for each term, and then cut each table into steps."""
