"""What training infers about a table, beyond the type of each column.

`data/dataset.py` lists these steps in the order in which they run.
"""
