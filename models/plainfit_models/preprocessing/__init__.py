"""Turning a table's columns into what an algorithm can learn from."""
