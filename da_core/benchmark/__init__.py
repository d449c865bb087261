"""A recipe over many targets and label draws."""
