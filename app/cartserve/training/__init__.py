"""Typed rows to a model. `train.py` is the way in, and each algorithm has a folder."""
