"""Hold rows out, to choose a model's size and to score it."""
