"""Arrays to a tree. Only this package imports Numba.

As a library: `from cartserve.estimators import TreeClassifier, TreeRegressor`.
"""
