"""The mathematics of feed-forward networks."""
