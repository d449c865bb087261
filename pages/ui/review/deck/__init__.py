"""Answering rows that are already in the browser, so that no key waits for the server."""
