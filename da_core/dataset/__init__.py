"""Domains under one schema: loading them, adding one, and reading their columns another way."""
