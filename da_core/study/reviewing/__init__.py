"""Between the pure review and a study: sheets in, the log, and the finished file out."""
