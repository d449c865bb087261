"""Which rows to ask about, and what an audit of the predictions proves."""
