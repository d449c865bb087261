"""Answering rows that are already in the browser, so that no key waits for the server.

The server can only fill the script's empty places, never swap a row. Each action has an id, and
waits in the browser's storage until the server has taken it. The log keeps the id, so an action
that is sent twice counts once.
"""
