"""Where a file's cells wait, as text, while its columns are judged."""
