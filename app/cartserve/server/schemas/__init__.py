"""The types that the API takes and gives."""
