"""The hot loops of backfitting, compiled by Numba. They never allocate and never hold the GIL."""
