"""Compile loops with Numba, and keep the machine code."""

COMPILING = (
    "cartserve is compiling its kernels for this machine. That takes up to half a minute, once."
)
