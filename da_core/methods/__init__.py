"""Learning methods: one module a family, and the catalog that lists them."""
