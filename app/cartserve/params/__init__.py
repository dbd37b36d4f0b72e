"""What a caller can ask of each algorithm."""
