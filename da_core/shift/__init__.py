"""Projections and distances between domains. Nothing here sees a hidden label."""
