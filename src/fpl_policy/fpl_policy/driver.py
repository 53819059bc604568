"""Running a policy against a live robot: when to look, and what to answer."""

import math
import secrets
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from time import monotonic, sleep

import numpy as np

from fpl_core.actions import ACTION_WIDTH, RATE_HZ, ActionChunk, Observation, Plan, steps_between_looks
from fpl_core.errors import UserError
from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.steps import Frame, Step

FIRST_FRAMES_S = 4.0
"""A node that has just started may not have found the cameras yet."""
TRANSIT_S = 0.01
"""From the executor to here and back."""


@dataclass(slots=True)
class _Episode:
    id: str
    task: str
    policy: Policy
    profile: RewardProfile
    guidance: float | None
    chunk: np.ndarray = field(default_factory=lambda: np.empty((0, ACTION_WIDTH)))
    played: int = 0
    """Actions since the last observation."""
    delays: deque[int] = field(default_factory=lambda: deque(maxlen=5))
    """Ticks that the last few chunks took. The next is expected to take as long as the slowest."""
    error: str = ""


class Driver:
    """Inference runs on a thread of its own while the arm follows the rest of the last chunk."""

    def __init__(self, send: Callable[[ActionChunk], None]) -> None:
        self._send = send
        self._frames: dict[str, bytes] = {}
        self._episode: _Episode | None = None
        self._worker = ThreadPoolExecutor(1)
        self._thinking: Future[None] = self._worker.submit(lambda: None)

    @property
    def status(self) -> tuple[str, str]:
        """The episode, and why no more actions can be given for it, if so."""
        return (self._episode.id, self._episode.error) if self._episode else ("", "")

    def on_frame(self, frame: Frame) -> None:
        self._frames[frame.camera] = frame.jpeg

    def begin(
        self,
        episode: str,
        task: str,
        policy: Policy,
        profile: RewardProfile,
        last: Step | None,
        guidance: float | None = None,
    ) -> None:
        """One chunk is computed and thrown away, so that the first that counts is neither slow nor a surprise."""
        self._episode = None
        self._thinking.result()
        deadline = monotonic() + FIRST_FRAMES_S
        while not self._frames.keys() >= set(policy.spec.cameras) and monotonic() < deadline:
            sleep(0.02)
        if last and self._frames.keys() >= set(policy.spec.cameras):
            policy.act(Observation(task, dict(self._frames), last.joints, last.gripper), profile, guidance)
        policy.reset(secrets.randbits(31))
        self._episode = _Episode(episode, task, policy, profile, guidance)

    @property
    def policy(self) -> Policy | None:
        return self._episode.policy if self._episode else None

    def steer(self, profile: RewardProfile, guidance: float | None = None) -> None:
        if self._episode:
            self._episode.profile, self._episode.guidance = profile, guidance

    def on_step(self, step: Step) -> None:
        episode = self._episode
        if not episode or step.episode != episode.id or episode.error:
            return
        following, delay = step.proposed is not None, max(episode.delays, default=1)
        if self._thinking.done() and (
            not following
            or episode.played >= steps_between_looks(len(episode.chunk), delay, episode.policy.spec.look_every)
        ):
            plan = Plan(episode.chunk[episode.played :], delay) if following else None
            observation = Observation(episode.task, dict(self._frames), step.joints, step.gripper, plan)
            episode.played = 0
            self._thinking = self._worker.submit(self._think, episode, observation, step.time)
        episode.played += following

    def _think(self, episode: _Episode, observation: Observation, time: float) -> None:
        try:
            profile, started = episode.profile, monotonic()
            actions = episode.policy.act(observation, profile, episode.guidance)
            episode.delays.append(math.ceil((monotonic() - started + TRANSIT_S) * RATE_HZ))
            # The executor refuses what is not finite, and nothing can carry on from it.
            episode.chunk = actions if np.isfinite(actions).all() else actions[:0]
            self._send(ActionChunk(actions, time, episode.id, episode.policy.spec.action_space, profile))
        except Exception as error:  # Whatever went wrong, the executor must hear of it and stop the arm.
            episode.error = str(error) if isinstance(error, UserError) else f"the policy failed: {error!r}"
