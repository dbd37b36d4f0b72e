"""Small trees that are searched for on histograms of coarse bins."""
