"""The `shiftlab` command."""
