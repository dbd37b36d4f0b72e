"""Scores: how well a model's answers match the truth."""
