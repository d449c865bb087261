"""Results written for people: tables, the HTML report, and code that reproduces them."""
