"""An application that does nothing, which shows what the event loop's worker costs."""

from benchmarks.peers.asgi import application

app = application(lambda content: b"{}")
