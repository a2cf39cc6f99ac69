"""A web worker: an event loop that talks to clients, with the application behind it.

| Module | Job |
|---|---|
| `event_loop` | Runs uvicorn, and accepts as many connections as it has room for |
| `connection` | Drops a client that stalls |
| `fast_path` | Answers a program's JSON rows, ahead of Flask |
| `batching` | Lets those that arrive together share one call of their model |
| `bridge` | Runs Flask on threads for every other request |
| `asgi` | What `fast_path` and `bridge` share |
"""
