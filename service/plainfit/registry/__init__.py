"""Datasets, versions, aliases and keys: what users keep, name and delete."""
