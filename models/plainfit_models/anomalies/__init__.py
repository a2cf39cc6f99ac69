"""How strange a value is, alone and beside the rest of its row."""
