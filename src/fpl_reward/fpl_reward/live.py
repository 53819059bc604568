"""Scoring an episode while it is still running."""

import numpy as np

from fpl_core.axes import AxisScore
from fpl_core.episode import SAME_TIME, Episode, EpisodeInfo
from fpl_core.robot import RobotConfig
from fpl_core.steps import Frame, Step
from fpl_reward.scoring import Scoring


class LiveScores:
    """Keeps the steps that the model would sample from the finished episode, so the scores are the same."""

    def __init__(self, scoring: Scoring, robot: RobotConfig) -> None:
        self._scoring, self._robot = scoring, robot
        self._frames: dict[str, list[Frame]] = {camera: [] for camera in robot.cameras}
        self._sampled: list[tuple[Step, dict[str, bytes]]] = []

    def on_frame(self, frame: Frame) -> None:
        self._frames[frame.camera] = [*self._frames[frame.camera][-30:], frame]

    def on_step(self, step: Step) -> bool:
        """Says whether there is something new to score."""
        if not step.episode or step.executed is None or not all(self._frames.values()):
            return False
        if self._sampled and self._sampled[0][0].episode != step.episode:
            self._sampled = []
        period = self._scoring.card.backbone.period_s
        if self._sampled:
            start, last = self._sampled[0][0].time, self._sampled[-1][0].time
            if (step.time - start + SAME_TIME) // period == (last - start + SAME_TIME) // period:
                return False
        seen = {
            camera: next((f for f in reversed(frames) if f.time <= step.time + SAME_TIME), frames[0]).jpeg
            for camera, frames in self._frames.items()
        }
        self._sampled = [*self._sampled, (step, seen)]
        return True

    def scores(self) -> list[AxisScore]:
        steps, frames = zip(*self._sampled, strict=True)
        name = steps[0].episode
        episode = Episode(
            EpisodeInfo(id=name, recording=name, task="", source="rollout", joint_names=self._robot.arm.joints),
            np.array([step.time - steps[0].time for step in steps]),
            {camera: [seen[camera] for seen in frames] for camera in self._robot.cameras},
            np.array([step.joints for step in steps]),
            np.array([step.gripper for step in steps]),
        )
        return self._scoring.score([episode])
