"""Loops compiled by Numba.

Numba is large and slow to import, so these modules are imported inside the functions that need
them. Kernels that call each other share a file, because the compile cache is kept file by file.
"""
