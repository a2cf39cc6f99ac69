"""How good a model is: resampling, metrics, reports and learning theory."""
