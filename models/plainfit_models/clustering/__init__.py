"""What the clustering algorithms share."""
