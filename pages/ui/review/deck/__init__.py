"""Answering one row at a time, with the next rows already in the browser."""
