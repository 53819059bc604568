"""Writing down a simulated attempt as an episode."""

from typing import Any

import numpy as np

from fpl_core.actions import DROID, Observation
from fpl_core.episode import Episode, EpisodeInfo
from fpl_sim.task import TASK, Verdict
from fpl_sim.world import CAMERAS, World


class Tape:
    def __init__(self, world: World) -> None:
        self._world = world
        self._observations: list[Observation] = []
        self._actions: list[np.ndarray] = []

    def note(self, action: np.ndarray) -> None:
        """Call just before the action is taken."""
        self._observations.append(self._world.observe(TASK))
        self._actions.append(action)

    def episode(self, name: str, verdict: Verdict, **facts: Any) -> Episode:
        robot, seen = self._world.robot, self._observations
        info = EpisodeInfo(
            id=name,
            recording=name,
            task=TASK,
            source="sim",
            simulated=True,
            joint_names=robot.arm.joints,
            action_space=DROID,
            outcome=verdict.outcome,
            truth=verdict.truth,
            **facts,
        )
        return Episode(
            info,
            np.arange(len(seen)) * robot.tick,
            frames={camera: [each.frames[camera] for each in seen] for camera in CAMERAS},
            joints=np.array([each.joints for each in seen]),
            gripper=np.array([each.gripper for each in seen]),
            actions=np.array(self._actions),
        )
