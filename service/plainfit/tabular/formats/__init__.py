"""From a file's bytes to its cells, with one module for each format."""
