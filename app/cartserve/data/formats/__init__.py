"""Files, JSON, tensors and data frames, to tables of cells."""
