"""Compile loops with Numba, and keep the machine code."""
