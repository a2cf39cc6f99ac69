"""The speed and memory of moving whole tables in and out."""
