"""Check a model on a table: its score, by group too, and whether the table has drifted."""
