"""Labelling new rows, with or without a study."""
