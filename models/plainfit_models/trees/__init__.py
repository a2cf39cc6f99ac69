"""What the tree algorithms share."""
