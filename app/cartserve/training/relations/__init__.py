"""Find out which rows belong together, so that folds do not part them."""
