"""Array types, labels and the frozen base class, which every other package uses."""
