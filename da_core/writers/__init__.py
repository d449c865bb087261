"""Tables as CSV, Excel and Parquet."""
