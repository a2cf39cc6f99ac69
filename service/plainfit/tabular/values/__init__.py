"""Reading one value, by its column's recipe."""
