"""A policy on another machine, behind this suite's server or a stock openpi one. It needs no torch."""

import os
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, DROID, Observation
from fpl_core.documents import parse
from fpl_core.errors import UserError
from fpl_core.profiles import RewardProfile
from fpl_policy import protocol
from fpl_policy.continuity import blend
from fpl_policy.pictures import picture

CONNECT_S = 5.0
FIRST_REPLY_S = 120.0
"""A stock server compiles its model on the first request."""
REPLY_S = 3.0


class RemotePolicy:
    def __init__(self, address: str) -> None:
        self._address = address
        self._socket: ClientConnection | None = None
        self._open = ExitStack()
        self._patience = FIRST_REPLY_S
        self._seed: int | None = None
        self.spec = self._connect()

    def __del__(self) -> None:
        self.close()

    def reset(self, seed: int) -> None:
        self._seed = seed

    def act(self, observation: Observation, profile: RewardProfile, guidance: float | None = None) -> np.ndarray:
        request: dict[str, Any] = {
            protocol.camera_key(camera): picture(observation, camera, self.spec.image_size)
            for camera in self.spec.cameras
        }
        plan = observation.plan and asdict(observation.plan)
        request |= {
            protocol.JOINTS: observation.joints,
            protocol.GRIPPER: np.array([observation.gripper]),
            protocol.PROMPT: observation.task,
            protocol.OURS: {"targets": dict(profile), "guidance": guidance, "seed": self._seed, "plan": plan},
        }
        actions, self._seed = self._exchange(protocol.pack(request)).get("actions"), None
        if not (isinstance(actions, np.ndarray) and actions.dtype.kind == "f" and actions.shape[1:] == (ACTION_WIDTH,)):
            raise UserError(f"{self._address} does not answer with rows of {ACTION_WIDTH} DROID actions.")
        if (
            np.abs(observation.joints).max() > 1.5
            and (np.abs(actions[:1, :ARM_JOINTS] - observation.joints) < 0.3).all()
        ):
            raise UserError(f"{self._address} answers with joint angles, not {DROID} actions. Serve pi05_droid.")
        # A stock server, which names no horizon, cannot be told the plan.
        return actions.astype(np.float64) if self.spec.horizon else blend(actions.astype(np.float64), observation.plan)

    def close(self) -> None:
        self._open.close()
        self._socket = None

    def _exchange(self, request: bytes) -> dict[str, Any]:
        """Replies carry no id, so after any failure the connection is dropped: a late one would answer the next."""
        for last_try in (self._socket is None, True):
            if self._socket is None and self._connect() != self.spec:
                self.close()
                raise UserError(f"{self._address} now serves a different policy. Start the episode again.")
            assert self._socket
            try:
                self._socket.send(request)
                reply = self._receive(self._patience)
                self._patience = REPLY_S
                return reply
            except (OSError, WebSocketException, ValueError) as error:
                self.close()
                if last_try:
                    raise UserError(f"{self._address} gave no answer: {str(error) or 'timed out'}.") from None
        raise AssertionError("unreachable")

    def _receive(self, timeout: float) -> dict[str, Any]:
        assert self._socket
        reply = self._socket.recv(timeout)
        if isinstance(reply, str):
            self.close()
            raise UserError(f"{self._address} failed: {(reply.strip().splitlines() or [''])[-1][:300]}")
        return protocol.unpack(reply)

    def _connect(self) -> protocol.Handshake:
        key = os.environ.get(protocol.KEY_VARIABLE)
        try:
            connecting = connect(
                self._address,
                compression=None,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                proxy=None,
                open_timeout=CONNECT_S,
                close_timeout=0.1,
                ping_interval=None,  # A stock server answers no ping while it infers.
                max_size=protocol.MAX_MESSAGE_BYTES,
            )
            self._socket = self._open.enter_context(connecting)
            greeting = self._receive(CONNECT_S)
        except InvalidURI:
            raise UserError(f'"{self._address}" is not an address. Write ws://HOST:PORT.') from None
        except InvalidStatus as error:
            status = error.response.status_code
            cure = f"Set {protocol.KEY_VARIABLE} to its key." if status in (401, 403) else "Is it a policy server?"
            raise UserError(f"{self._address} refused the connection (HTTP {status}). {cure}") from None
        except (OSError, WebSocketException, ValueError) as error:
            self.close()
            raise UserError(f"No policy server at {self._address}: {error}. Start `fpl policy serve`.") from None
        if protocol.OURS in greeting:
            return parse(protocol.Handshake, greeting[protocol.OURS], self._address)
        return protocol.Handshake(
            name=self._address, axes=(), cameras=("exterior", "wrist"), action_space=DROID, simulated=False
        )
