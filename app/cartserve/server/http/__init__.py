"""The JSON routes, and what stands between them and the network."""
