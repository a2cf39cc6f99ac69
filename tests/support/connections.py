"""Clients that misbehave, and stand-ins on loopback for a store that does."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, ThreadingTCPServer


def head(method, path, *headers):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *headers]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()


def connect(server, sent=b""):
    """A connection that has sent this much, and has room for very little of a reply."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(90)
    connection.connect(("127.0.0.1", int(server.settings["port"])))
    connection.sendall(sent)
    return connection


def wide_text(megabytes):
    """A table that is large, yet quick to read."""
    return "n,note\n" + "".join(f"{n},{'word ' * 2000}{n}\n" for n in range(100 * megabytes))


def slow_proxy(port, bytes_per_second):
    """The URL of a proxy that passes on this port's replies steadily, at this rate."""

    def relay(source, destination, pause):
        with suppress(OSError):
            while data := source.recv(bytes_per_second // 10):
                destination.sendall(data)
                time.sleep(pause)
            destination.shutdown(socket.SHUT_RDWR)

    class Handler(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as store:
                threading.Thread(target=relay, args=(self.request, store, 0), daemon=True).start()
                relay(store, self.request, 0.1)

    return _serving(Handler)


def refusing(status, body):
    """The URL of a server that gives every PUT this reply."""

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body.encode())

    return _serving(Handler)


@contextmanager
def _serving(handler):
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
