"""Scoring an episode while it is still running."""

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from fpl_core.axes import AxisScore, Trace
from fpl_core.cell.objects import position_names
from fpl_core.cell.robot import RobotConfig
from fpl_core.cell.tracking import Tracking
from fpl_core.episode import SAME_TIME, Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.steps import Frame, Step
from fpl_reward.scoring import Scoring

if TYPE_CHECKING:
    from torch import Tensor

    from fpl_reward.backbone import Backbone, Encoded


class LiveScores:
    """Takes the steps that the model would sample from the finished episode, so the scores are the same.

    One thread may feed it while another calls `scores`.
    """

    def __init__(self, scoring: Scoring, robot: RobotConfig, tracking: Tracking) -> None:
        if scoring.card.kind == "progress":
            raise UserError(f"{scoring.card.name} grades finished episodes only. Live scores need another model.")
        self._scoring, self._robot, self._tracking = scoring, robot, tracking
        if (config := scoring.card.backbone).kind == "demonstration" and (
            unplaced := set(config.layout.objects) - {*config.fixed, *tracking.topics}
        ):
            raise UserError(
                f"{scoring.card.name} must know where {min(unplaced)} is. For live scores, add its topic to the "
                "robot's pose_topics in fpl.yaml."
            )
        self._frames: dict[str, list[Frame]] = {camera: [] for camera in robot.cameras}
        self._first: Step | None = None
        self._periods = 0.0
        self._waiting: deque[tuple[float, Episode]] = deque()
        self._running: RunningScores | None = None

    def on_frame(self, frame: Frame) -> None:
        self._frames[frame.camera] = [*self._frames[frame.camera][-30:], frame]

    def on_step(self, step: Step) -> bool:
        """Says whether there is something new to score."""
        if not step.episode or step.executed is None or not all(self._frames.values()):
            return False
        if len(self._tracking.positions) < len(self._tracking.topics):
            return False
        if self._first is None or self._first.episode != step.episode:
            self._first, self._periods, self._waiting = step, -1, deque()
        time = step.time - self._first.time
        periods = (time + SAME_TIME) // self._scoring.card.backbone.period_s
        if periods <= self._periods:
            return False
        self._periods = periods
        seen = {
            camera: [next((f for f in reversed(frames) if f.time <= step.time + SAME_TIME), frames[0]).jpeg]
            for camera, frames in self._frames.items()
        }
        name, joint_names, state_names = step.episode, self._robot.arm.joints, position_names(self._tracking.topics)
        info = EpisodeInfo(
            id=name, recording=name, task="", source="rollout", joint_names=joint_names, state_names=state_names
        )
        joints, gripper = np.array([step.joints]), np.array([step.gripper])
        state = self._tracking.state()[None] if state_names else None
        self._waiting.append((time, Episode(info, np.zeros(1), seen, joints, gripper, state=state)))
        return True

    def scores(self) -> list[AxisScore]:
        """Only the steps that have come since the last call are run."""
        waiting = self._waiting
        for _ in range(len(waiting)):  # A slow model would never catch up with steps that keep coming.
            time, step = waiting.popleft()
            if self._running is None or self._running.episode != step.info.id:
                self._running = RunningScores(self._scoring, step.info.id)
            self._running.add(time, step)
        return self._running.scores() if self._running else []


class RunningScores:
    """One episode's scores on the trained axes, a step at a time."""

    _previous: "Encoded"
    _sketch: "Tensor"

    def __init__(self, scoring: Scoring, episode: str) -> None:
        self.episode, self._card, self._backbone = episode, scoring.card, cast("Backbone", scoring.scorer)
        self._questions = [axis.question for axis in scoring.card.axes]
        self._stream = self._backbone.stream(self._questions)
        self._times: list[float] = []
        self._values: list[np.ndarray] = []

    def add(self, time: float, step: Episode) -> None:
        """`step` is an episode of one step, which came `time` seconds after the first."""
        newest = replace(self._backbone.encode(step), times=np.array([time]))
        recent = self._previous.then(newest) if self._times else newest
        sketch = self._backbone.sketch(recent)[-1]
        self._values.append(self._stream.push(recent).cpu().numpy())
        self._sketch = self._sketch + sketch if self._times else sketch
        self._previous = newest
        self._times.append(time)

    def scores(self) -> list[AxisScore]:
        spreads = self._backbone.uncertainty(self._sketch, self._questions)
        traces = [Trace(np.array(self._times), *each) for each in zip(np.transpose(self._values), spreads, strict=True)]
        return [
            AxisScore(self.episode, axis.slug, self._card.name, axis.scale.z(trace.total), trace, trace.uncertainty)
            for axis, trace in zip(self._card.axes, traces, strict=True)
        ]
