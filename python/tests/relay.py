"""A loopback relay to both servers, which strikes at one message in either direction."""

import contextlib
import socket
import threading

from bank import PORTS


def hang_up(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(self):
        self.strikes = lambda message: False
        """Is shown each message before it is passed on. True cuts its connection instead."""
        self._listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in PORTS}
        self.ports = {name: one.getsockname()[1] for name, one in self._listeners.items()}
        self._lock = threading.Lock()
        for name, listener in self._listeners.items():
            threading.Thread(target=self._accept, args=(listener, PORTS[name]), daemon=True).start()

    def close(self):
        hang_up(*self._listeners.values())

    def _accept(self, listener, port):
        with listener, contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                threading.Thread(target=self._serve, args=(client, port), daemon=True).start()

    def _serve(self, client, port):
        with client, socket.create_connection(("127.0.0.1", port)) as server:
            replies = threading.Thread(target=self._pass, args=(server, client), daemon=True)
            replies.start()
            self._pass(client, server)
            replies.join()

    def _pass(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while message := source.recv(1 << 16):
                with self._lock:
                    if self.strikes(message):
                        break
                sink.sendall(message)
        hang_up(source, sink)
