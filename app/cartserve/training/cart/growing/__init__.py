"""Grow one exact tree on columns that are sorted once."""
