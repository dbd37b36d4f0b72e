"""The immutable model: feature schema, node arrays, routing and stored format."""
