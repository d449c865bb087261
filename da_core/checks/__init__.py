"""What is wrong with the data or a result: one small module a finding."""
