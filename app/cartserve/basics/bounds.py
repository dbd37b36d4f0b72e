"""The largest tables and numbers that the kernels can hold."""

MOST_ROWS = (1 << 26) - 1
MOST_CLASSES = 1 << 11
LARGEST_NUMBER = 1e100
"""The bound on targets and weights, which keeps their weighted squares finite."""
LIGHTEST_WEIGHT, HEAVIEST_WEIGHT = 1e-50, 1e50
