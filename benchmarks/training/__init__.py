"""The speed and memory of training."""
