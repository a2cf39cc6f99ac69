"""From a file to a dataset, and from a dataset back to a file."""
