"""Scores: how well a tree's answers match the truth."""
