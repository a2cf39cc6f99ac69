"""Scoring every row of a dataset or a file."""
