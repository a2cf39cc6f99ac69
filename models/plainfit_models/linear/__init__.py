"""Linear scores, and the solvers that fit them."""
