"""From a source's cells to a table of values.

| Module | Job |
|---|---|
| `formats`, `totals` | Bytes become a grid of cells, without its titles, notes and totals |
| `staging` | An upload's cells wait to be judged: in memory if they are few, or else on disk |
| `notation` | A file's decimal mark and order of dates are chosen |
| `inference` | An upload's columns get their types and recipes |
| `recipe` | A value is read by its column's recipe, with the parsers in `values` |
| `row_reader`, `issues` | Rows become a model's table, under a policy for what is amiss |
"""
