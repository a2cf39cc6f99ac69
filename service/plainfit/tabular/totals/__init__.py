"""Finding the rows that hold a table's totals, subtotals or means, by their arithmetic."""
