"""The speed and memory of a running service, and how it bears load."""
