"""A TCP relay on loopback, whose connections a test can cut or silence."""

import socket
import threading
from contextlib import suppress


class Relay:
    """`with Relay(server_address) as relay:`, and give the client `relay.address`."""

    def __init__(self, target):
        host, _, port = target.rpartition(":")
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = 0
        self.drop_from = None
        """Bytes that silence the server's side of a connection, from the chunk that holds them."""
        self._sockets = []
        self._silenced = set()
        self._frozen = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self.cut()
        for each in (self._listener, *self._sockets):
            each.close()

    def cut(self):
        """Closes the connections so far. New ones work."""
        for each in list(self._sockets):
            _shut(each)

    def silence(self):
        """Leaves the connections so far open, and lets nothing through them."""
        self._silenced.update(self._sockets)

    def freeze(self):
        """Silences new connections too, as a process does that is stopped but still listens."""
        self._frozen = True
        self.silence()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self.connections += 1
                self._sockets += [client, server]
                if self._frozen:
                    self.silence()
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, from_server):
        with suppress(OSError):
            while chunk := source.recv(65536):
                if from_server and self.drop_from and self.drop_from in chunk:
                    self.drop_from = None
                    self._silenced.add(source)
                if source not in self._silenced:
                    sink.sendall(chunk)
        if source not in self._silenced:
            _shut(sink)


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
