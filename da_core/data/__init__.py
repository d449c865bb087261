"""Domains, the task made from them, and preprocessing."""
