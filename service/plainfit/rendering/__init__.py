"""Descriptions and scores as text and as plots."""
