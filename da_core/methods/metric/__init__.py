"""Metric learning: objectives, the three training strategies, and the estimator."""
