"""From cells to features, with a module for each kind of column."""
