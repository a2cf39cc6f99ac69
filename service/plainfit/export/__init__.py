"""Exporting a model version to a file, and importing one."""
