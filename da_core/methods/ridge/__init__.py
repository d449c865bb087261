"""Domain-aware kernel ridge, and the methods that refine it on the unlabelled rows."""
