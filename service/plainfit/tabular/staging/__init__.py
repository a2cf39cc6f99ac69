"""Temporary storage for a file's cells, as text, while its columns' types are inferred."""
