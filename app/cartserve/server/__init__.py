"""The service: a shell of HTTP, storage and workers around the library."""
