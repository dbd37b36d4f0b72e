"""Make a grown tree smaller or smoother."""
