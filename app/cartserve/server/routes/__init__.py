"""The JSON routes. Each declares the right that it needs, and calls a use case."""
