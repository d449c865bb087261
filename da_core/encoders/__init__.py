"""From a dataset's columns to spaces: matrices that the methods can learn from."""
