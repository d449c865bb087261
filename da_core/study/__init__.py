"""The study folder, recipes, training and the worker process."""
