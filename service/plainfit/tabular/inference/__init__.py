"""Finding out what each column is."""
