"""The jobs that score every row of a dataset or a file."""
