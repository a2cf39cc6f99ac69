"""Measurements of speed and memory. `make bench` prints the tables of docs/performance.md."""
