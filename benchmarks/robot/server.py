"""A scripted policy behind openpi's protocol, as a stock server presents it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from fpl_policy import protocol

HORIZON = 16


def sway(_: dict[str, Any]) -> np.ndarray:
    """Circles of the base and the shoulder's roll: the arm never stands still."""
    phase = 2 * np.pi * (time.time() + np.arange(HORIZON) / 15) / 3
    actions = np.zeros((HORIZON, 8), np.float32)
    actions[:, 0], actions[:, 6] = 0.3 * np.sin(phase), 0.3 * np.cos(phase)
    return actions


@dataclass
class ScriptedServer:
    script: Callable[[dict[str, Any]], np.ndarray] = sway
    delay: float = 0.0
    address: str = ""
    greeting: dict[str, Any] = field(default_factory=dict)

    def _answer(self, socket: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            socket.send(protocol.pack(self.greeting))
            for request in socket:
                assert isinstance(request, bytes)
                actions = self.script(protocol.unpack(request))
                time.sleep(self.delay)
                socket.send(protocol.pack({"actions": actions}))

    @contextmanager
    def serving(self) -> Iterator["ScriptedServer"]:
        with serve(self._answer, "127.0.0.1", 0, compression=None, max_size=None) as server:
            self.address = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield self
