"""Outlier scores: how unusual a value is, alone and given the rest of its row."""
