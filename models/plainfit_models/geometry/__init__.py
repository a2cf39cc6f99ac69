"""Distances, neighbours and centres."""
