"""The compiled loops that answer with many trees. They are imported only once one is needed."""
