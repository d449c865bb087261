"""How the domains differ: maps, distances and named groups. Nothing here sees a hidden label."""
