"""The HTTP API: thin views over the workflows."""
