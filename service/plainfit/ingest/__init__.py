"""From a file to a dataset, from a dataset to a table, and back to a file."""
