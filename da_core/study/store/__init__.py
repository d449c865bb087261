"""A study's folder: its files, its log and its migrations."""
