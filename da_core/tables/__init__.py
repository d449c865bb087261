"""The user's cells as they were read: their roles, their labels, and which row is which."""
