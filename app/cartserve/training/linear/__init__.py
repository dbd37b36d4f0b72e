"""One regression tree with a linear formula in each leaf."""
