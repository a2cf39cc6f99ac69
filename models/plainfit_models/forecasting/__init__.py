"""Forecasting: a table's series, the methods that extend them, and how well they do."""
