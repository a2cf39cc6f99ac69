"""Loops compiled by Numba.

Numba is large and slow to import, so these modules are imported inside the functions that need
them. Kernels that call each other share a file, because the compile cache is kept file by file.
"""

STOP, SPREAD = -1, -2
"""A tree's routes that name no branch: answer at this node, or go down every branch by weight."""
