"""Monitoring a version in service: its drift, its log of predictions, and their outcomes."""
