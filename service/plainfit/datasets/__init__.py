"""Datasets: uploading, profiling, storing, appending to and downloading them."""
