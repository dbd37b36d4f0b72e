"""The compiled loops that sort and hash columns.

An *entry* is one row in one column, packed into an integer as (rank, class, row). A column's
entries lie in order of rank, with missing values last.
"""
