"""How rows depend on one another: through time, an entity that recurs, or as duplicates."""
