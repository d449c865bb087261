"""Between the pure review and a study: sheets in, the log, and the finished file out.

An answer takes this way:

1. `dataset.answers` reads the sheet, and tells a class from a skip or a typing error.
2. `placing` finds each line's row: by its row_key, else by its cells, else by its id.
3. `store.log` appends the answer, with the permanent ids of its row and its class.
4. `store.history` looks up where those rows are today, and what those classes are called.
5. `review.ledger` adds the entries up, and `review.claims` makes the claim from them and an audit.
6. `finished` joins the labels and the audit's frozen predictions.
"""
