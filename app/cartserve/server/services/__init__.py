"""Use cases and their transactions, with no HTTP in them."""
