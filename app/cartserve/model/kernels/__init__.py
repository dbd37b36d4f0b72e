"""The compiled loops that predict with many trees. They are imported only once one is needed."""
