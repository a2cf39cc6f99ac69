"""From a source's cells to a table of values.

| Module | Job |
|---|---|
| `formats`, `totals` | Bytes become a grid of cells, without its titles, notes and totals |
| `staging` | An upload's cells wait to be judged: in memory if they are few, or else on disk |
| `notation` | A file's decimal mark and order of dates are chosen |
| `inference` | An upload's columns get their types and recipes |
| `recipe` | A value is read by its column's recipe, with the parsers in `values` |
| `policy` | Each road says what becomes of a value or a column that does not fit |
| `row_reader`, `issues` | Rows become a model's table, with the errors and warnings of a policy |
"""
