"""From a file to a dataset, and from a dataset back to a file.

`reader.py` takes an upload through these steps, in this order.

| Folder | Job |
|---|---|
| `formats` | Bytes to a grid of text cells, with the header found |
| `staging` | The cells wait to be judged: in memory if they are few, and otherwise on disk |
| `totals` | Rows of totals are found by their arithmetic |
| `inference` | Each column gets its type, its conversion and its profile |
| `storage` | DuckDB, the dataset's Parquet file, and downloads |

`values` reads one number, date or time, for uploads and for rows to predict alike.
"""
