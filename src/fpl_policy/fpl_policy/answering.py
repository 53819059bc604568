"""Turning a request in openpi's form into a policy's answer. Nothing in a request is trusted."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, Observation, Plan
from fpl_core.documents import Document, parse
from fpl_core.errors import UserError
from fpl_core.interfaces import Policy
from fpl_core.profiles import MAX_GUIDANCE, RewardProfile, resolve_profile
from fpl_policy import protocol
from fpl_policy.card import PolicyCard

MAX_SIDE = 2048
MAX_PROMPT_CHARS = 1000
MAX_PLAN_STEPS = 100


@dataclass(frozen=True, slots=True)
class StockClients:
    """What holds for a client that sends only what openpi's does."""

    profile: RewardProfile = field(default_factory=dict)
    horizon: int = 10
    allow_simulated: bool = False
    """Such a client does not read the handshake, and may well be driving a real arm."""


@dataclass(slots=True)
class Client:
    """Each connection has its own noise, so that one client's requests do not change another's actions."""

    seed: int = field(default_factory=lambda: secrets.randbits(31))


class _Plan(Document):
    actions: Any
    delay: int = Field(ge=0, le=MAX_PLAN_STEPS)


class _Extras(Document):
    targets: dict[str, float | str] = {}
    guidance: float | None = Field(None, ge=0, le=MAX_GUIDANCE)
    seed: int | None = Field(None, ge=0)
    plan: _Plan | None = None


class Answerer:
    """Call it from one thread at a time."""

    def __init__(
        self, about: PolicyCard | protocol.Handshake, policy: Policy, stock: StockClients, guidance: float | None = None
    ) -> None:
        """A policy that was never trained has no card, and brings its own handshake."""
        self._policy, self._stock, self._guidance = policy, stock, guidance
        self.handshake = _handshake(about) if isinstance(about, PolicyCard) else about

    def warm_up(self, task: str) -> None:
        """The first chunk is slow, and a profile that does not fit the prompt should stop the server now."""
        black = dict.fromkeys(self.handshake.cameras, np.zeros((protocol.IMAGE_SIZE, protocol.IMAGE_SIZE, 3), np.uint8))
        seen = Observation(task, {}, np.zeros(ARM_JOINTS), 0.0, pictures=black)
        self._policy.act(seen, self._stock.profile, self._guidance)

    def answer(self, request: dict[str, Any], client: Client) -> dict[str, Any]:
        spec, stock = self.handshake, protocol.OURS not in request
        if stock and spec.simulated and not self._stock.allow_simulated:
            raise UserError(
                f"{spec.name} learned in simulation alone, and this client may drive a real arm. "
                "If it does not, start the server with --allow-simulated."
            )
        extras = parse(_Extras, request.get(protocol.OURS, {}), "The request")
        profile = self._stock.profile if stock else resolve_profile(spec.name, spec.axes, extras.targets)
        observation = Observation(
            _prompt(request.get(protocol.PROMPT)),
            {},
            _numbers(request.get(protocol.JOINTS), protocol.JOINTS, ARM_JOINTS),
            float(_numbers(request.get(protocol.GRIPPER), protocol.GRIPPER, 1)[0]),
            _plan(extras.plan) if extras.plan else None,
            {camera: _picture(request, protocol.camera_key(camera)) for camera in spec.cameras},
        )
        seed = client.seed if extras.seed is None else extras.seed
        client.seed = seed + 1
        self._policy.reset(seed)
        started = time.perf_counter()
        actions = self._policy.act(observation, profile, self._guidance if extras.guidance is None else extras.guidance)
        timing = {"infer_ms": 1000 * (time.perf_counter() - started)}
        if not np.isfinite(actions).all():  # A stock client would pass them on to the arm.
            raise UserError(f"{spec.name} gave actions that are not finite. Check the request's joints and gripper.")
        return {"actions": actions[: self._stock.horizon] if stock else actions, "policy_timing": timing}


def _handshake(card: PolicyCard) -> protocol.Handshake:
    return protocol.Handshake(
        **dict(card.spec),
        horizon=card.model.horizon,
        image_size=card.model.image_size,
        statistics=card.model.statistics if card.model.kind == "pi05" else None,
        sha256=card.sha256,
    )


def _prompt(value: Any) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if not isinstance(text, str) or len(text) > MAX_PROMPT_CHARS:
        raise UserError(f'The request needs "{protocol.PROMPT}": the task, in up to {MAX_PROMPT_CHARS} characters.')
    return text


def _numbers(value: Any, name: str, count: int) -> np.ndarray:
    try:
        numbers = np.array(value, np.float64).reshape(count)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise UserError(f'The request needs "{name}": {count} finite number{"s" * (count > 1)}.')
    return numbers


def _plan(plan: _Plan) -> Plan:
    rows = len(plan.actions) if isinstance(plan.actions, np.ndarray) and plan.actions.ndim == 2 else -1
    if not 0 <= rows <= MAX_PLAN_STEPS:
        raise UserError(f"The request's plan must be an array of up to {MAX_PLAN_STEPS} actions.")
    return Plan(_numbers(plan.actions, "plan", rows * ACTION_WIDTH).reshape(rows, ACTION_WIDTH), plan.delay)


def _picture(request: dict[str, Any], key: str) -> np.ndarray:
    found = request.get(key)
    fits = isinstance(found, np.ndarray) and found.dtype == np.uint8 and found.shape[2:] == (3,)
    if not (fits and isinstance(found, np.ndarray) and found.size and max(found.shape) <= MAX_SIDE):
        raise UserError(f'The request needs "{key}": uint8 RGB (height, width, 3), up to {MAX_SIDE} pixels a side.')
    return found
