"""Forests and gradient boosting that adapt to the target."""
