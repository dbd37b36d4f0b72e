"""Requests and files to typed columns. The same code reads a cell in training and prediction."""
