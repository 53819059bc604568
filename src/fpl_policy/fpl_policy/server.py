"""A policy behind openpi's WebSocket protocol. A thread per client, so health checks never wait for inference."""

import ipaddress
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from fpl_core.errors import UserError
from fpl_policy import protocol
from fpl_policy.answering import Answerer, Client

MAX_CLIENTS = 16
MIN_KEY_CHARS = 16
_log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Claim the port before the model loads. Until `serving`, connections are refused, and clients try again."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not ipaddress.ip_address(address[0]).is_loopback and len(_key()) < MIN_KEY_CHARS:
            raise UserError(
                f"Serving on {host} needs a key. Set {protocol.KEY_VARIABLE} to {MIN_KEY_CHARS} or more characters, "
                "here and for the client, or keep to 127.0.0.1 and use an SSH tunnel."
            )
        listener = socket.socket(family, kind)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise UserError(f"Cannot serve on {host}:{port}: {error.strerror}. Choose another --host or --port.") from None
    return listener


def _key() -> str:
    return os.environ.get(protocol.KEY_VARIABLE, "")


class _Service:
    def __init__(self, answerer: Answerer, worker: ThreadPoolExecutor) -> None:
        self._answerer, self._worker, self._key = answerer, worker, _key()
        self._greeting = protocol.pack({protocol.OURS: answerer.handshake.model_dump()})
        self._places = threading.Semaphore(MAX_CLIENTS)

    def admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        if "Origin" in request.headers:  # Any web page could otherwise reach a server on loopback.
            return connection.respond(HTTPStatus.FORBIDDEN, "Browsers are not served.\n")
        given = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._key and not secrets.compare_digest(given, f"Api-Key {self._key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "Send the header Authorization: Api-Key KEY.\n")
        return None

    def converse(self, connection: ServerConnection) -> None:
        """As in openpi, a failure is a text frame, and then the end of the connection."""
        placed = self._places.acquire(blocking=False)
        with suppress(ConnectionClosed):
            try:
                if not placed:
                    raise UserError(f"The server has {MAX_CLIENTS} clients already. Close one.")
                connection.send(self._greeting)
                self._answer_all(connection)
            except ConnectionClosed:
                raise
            except Exception as error:
                if not isinstance(error, UserError):
                    _log.exception("A request failed.")
                connection.send(str(error) if isinstance(error, UserError) else f"The policy failed: {error!r}")
                connection.close(CloseCode.INTERNAL_ERROR)
            finally:
                if placed:
                    self._places.release()

    def _answer_all(self, connection: ServerConnection) -> None:
        client = Client()
        previous: dict[str, float] = {}
        for message in connection:
            started = time.perf_counter()
            try:
                request = protocol.unpack(message if isinstance(message, bytes) else b"")
            except ValueError as error:
                raise UserError(f"A request must be a binary msgpack map, as openpi's client sends: {error}.") from None
            reply = self._worker.submit(self._answerer.answer, request, client).result()
            reply["server_timing"] = {"infer_ms": 1000 * (time.perf_counter() - started), **previous}
            connection.send(protocol.pack(reply))
            previous = {"prev_total_ms": 1000 * (time.perf_counter() - started)}


@contextmanager
def serving(answerer: Answerer, listener: socket.socket) -> Iterator[tuple[str, Callable[[], None]]]:
    """The server's address, and a function that waits for as long as it runs."""
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)  # It logs a traceback for every port scan.
    listener.listen()
    host, port = listener.getsockname()[:2]
    with ThreadPoolExecutor(1) as worker:
        service = _Service(answerer, worker)
        with serve(
            service.converse,
            sock=listener,
            process_request=service.admit,
            compression=None,
            max_size=protocol.MAX_MESSAGE_BYTES,
            max_queue=2,
            close_timeout=1,
        ) as server:
            thread = threading.Thread(target=server.serve_forever, daemon=True)
            thread.start()
            yield f"ws://{f'[{host}]' if ':' in host else host}:{port}", thread.join
