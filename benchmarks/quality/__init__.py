"""How good the models are, and how true their reports."""
