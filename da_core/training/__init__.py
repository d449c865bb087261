"""From requests to members: the recipes, and the one loop that trains them."""
