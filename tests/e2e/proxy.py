"""A company's proxy, on loopback: it wants a password, and opens TLS with a CA of its own."""

import base64
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from boatyard import pki

NAME = "behind.test"
"""The one name that its certificate has. Whatever is asked for, it leads to the one registry."""
LOGIN = "me", "p@ss w$rd/'"


@dataclass
class Proxy:
    port: int
    authority: str
    asked: list = field(default_factory=list)


@contextmanager
def proxy(directory, registry_port):
    authority = pki.KeyPair.authority("Test company")
    own = authority.issue(NAME, serves=[NAME], client=False)
    (directory / "proxy.pem").write_text(own.certificate + own.key)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(directory / "proxy.pem")

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            request = b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n") + b" ", b" "))
            if base64.b64encode(":".join(LOGIN).encode()) not in request:
                self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
                return
            running.asked.append(request.split()[1].decode())
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with (
                suppress(OSError),
                tls.wrap_socket(self.connection.dup(), server_side=True) as client,
                socket.create_connection(("127.0.0.1", registry_port)) as registry,
            ):
                _relay({client: registry, registry: client})

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads = True
        running = Proxy(server.server_address[1], authority.certificate)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield running
        finally:
            server.shutdown()


def _relay(other):
    while True:
        for source in select.select(list(other), [], [])[0]:
            if not (data := source.recv(2**16)):
                return
            other[source].sendall(data)
