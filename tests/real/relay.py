"""A loopback TCP relay that goes silent, as a stalled proxy or network does."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager


@contextmanager
def stalling_relay(port, trigger):
    """Yields a port that leads to `port`, until the client sends `trigger`. An empty one stalls at once."""
    closing = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                other = {self.request: upstream, upstream: self.request}
                while trigger:
                    ready = select.select(list(other), [], [])[0][0]
                    if not (data := ready.recv(65536)):
                        return
                    if trigger in data:
                        break
                    other[ready].sendall(data)
                # The limit only keeps a broken test from hanging.
                closing.wait(60)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            closing.set()
            relay.shutdown()
