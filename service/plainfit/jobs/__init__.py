"""Long work: queueing it, and the processes that do it."""
