"""Background jobs: their queue, and the processes that run them."""
