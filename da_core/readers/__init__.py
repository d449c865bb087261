"""One module a file format. Each turns a file into tables and decides nothing else."""
