"""Typed rows to learn from, with their checks and their stored form as a job."""
