"""What requests may hold, as marshmallow schemas."""
