"""Gradient boosting on histograms: bin the rows once, then add trees round by round."""
