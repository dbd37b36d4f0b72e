"""Arrays to a tree. Only this package imports Numba.

As a library: `from app.training.estimators import TreeClassifier, TreeRegressor`.
"""
