"""One exact CART tree: grown, pruned and shrunk."""
