"""Training into a study, in this process or in a child."""
