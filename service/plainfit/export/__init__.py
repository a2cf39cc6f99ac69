"""Taking a version out of the service, and bringing one in."""
