"""Datasets as Parquet files, and downloads of them."""
