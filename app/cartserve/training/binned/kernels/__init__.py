"""The compiled loops of those searches."""
