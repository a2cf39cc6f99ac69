"""From a source's cells to a table of values.

| Module | Job |
|---|---|
| `formats` | Bytes to a grid of text cells, with the header found |
| `staging` | The cells wait to be judged: in memory if they are few, and otherwise on disk |
| `totals` | Rows of totals are found by their arithmetic |
| `inference` | Each column gets its type and its recipe |
| `recipe`, `values` | One value is read, by its column's recipe |
| `row_reader`, `issues` | Rows become a model's table, and what is amiss becomes errors or warnings |
"""
