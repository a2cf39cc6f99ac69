"""From a training request to a stored version."""
