"""A table's columns, sorted once for every learner and every fold."""
