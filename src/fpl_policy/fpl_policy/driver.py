"""Running a policy against a live robot: when to look, and what to answer."""

import secrets
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from fpl_core.actions import EXECUTED_STEPS, ActionChunk, Observation
from fpl_core.errors import UserError
from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.steps import Frame, Step


@dataclass(slots=True)
class _Episode:
    id: str
    task: str
    policy: Policy
    profile: RewardProfile
    executed: int = EXECUTED_STEPS
    """Actions since the last observation."""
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

    def begin(self, episode: str, task: str, policy: Policy, profile: RewardProfile, last: Step | None) -> None:
        """One chunk is computed and thrown away, so that the first that counts is neither slow nor a surprise."""
        self._episode = None
        self._thinking.result()
        if last and self._frames.keys() >= set(policy.spec.cameras):
            policy.act(Observation(task, dict(self._frames), last.joints, last.gripper), profile)
        policy.reset(secrets.randbits(31))
        self._episode = _Episode(episode, task, policy, profile)

    @property
    def policy(self) -> Policy | None:
        return self._episode.policy if self._episode else None

    def steer(self, profile: RewardProfile) -> None:
        if self._episode:
            self._episode.profile = profile

    def on_step(self, step: Step) -> None:
        episode = self._episode
        if not episode or step.episode != episode.id or episode.error:
            return
        if self._thinking.done() and (episode.executed >= EXECUTED_STEPS or step.executed is None):
            episode.executed = 0
            observation = Observation(episode.task, dict(self._frames), step.joints, step.gripper)
            self._thinking = self._worker.submit(self._think, episode, observation, step.time, episode.profile)
        episode.executed += step.executed is not None

    def _think(self, episode: _Episode, observation: Observation, time: float, profile: RewardProfile) -> None:
        try:
            actions = episode.policy.act(observation, profile)
            self._send(ActionChunk(actions, time, episode.id, episode.policy.spec.action_space, profile))
        except Exception as error:  # Whatever went wrong, the executor must hear of it and stop the arm.
            episode.error = str(error) if isinstance(error, UserError) else f"the policy failed: {error!r}"
