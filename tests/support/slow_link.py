"""A loopback TCP proxy that counts bytes, and can limit bandwidth and add latency."""

import socket
import socketserver
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from urllib.parse import urlsplit


class Channel:
    """One direction, which all connections share."""

    def __init__(self):
        self.bytes, self.rate, self.delay = 0, float("inf"), 0
        self._free_at, self._lock = 0, threading.Lock()

    def forward(self, source, target):
        in_flight = SimpleQueue()

        def deliver_chunks():
            with suppress(OSError):
                for due_time, data in iter(in_flight.get, None):
                    time.sleep(max(due_time - time.monotonic(), 0))
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

        (delivery_thread := threading.Thread(target=deliver_chunks, daemon=True)).start()
        with suppress(OSError):
            while data := source.recv(16_000):
                with self._lock:
                    self.bytes += len(data)
                    self._free_at = max(self._free_at, time.monotonic()) + 8 * len(data) / self.rate
                    in_flight.put((self._free_at + self.delay, data))
        in_flight.put(None)
        delivery_thread.join()


class SlowLink(socketserver.ThreadingTCPServer):
    """In a `with` block, `url` proxies to the local `upstream_url`, at first unthrottled."""

    daemon_threads, request_queue_size = True, 128

    def __init__(self, upstream_url):
        super().__init__(("127.0.0.1", 0), None)
        self._upstream = "127.0.0.1", urlsplit(upstream_url).port
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self.up, self.down = Channel(), Channel()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def limit(self, bits_per_second=float("inf"), round_trip_seconds=0):
        for channel in self.up, self.down:
            channel.rate, channel.delay = bits_per_second, round_trip_seconds / 2

    def finish_request(self, client, _):
        with socket.create_connection(self._upstream) as server:
            for endpoint in client, server:
                endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            threading.Thread(target=self.up.forward, args=(client, server), daemon=True).start()
            self.down.forward(server, client)
