"""A random forest of exact trees."""
