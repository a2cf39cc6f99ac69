"""Inferring each column's type and recipe."""
