"""Faults in the middle of a movement: how long until the controller holds, and what a killed recorder loses."""

import signal
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from benchmarks.robot.rig import Rig, wait_until
from benchmarks.robot.server import sway
from fpl_core import names
from fpl_core.bags.episode_bag import ACTIONS, camera_topic
from fpl_core.bags.storage import Bag
from fpl_core.project import Project


class Faults:
    """Each fault is a method that causes it, and returns when that was and how to mend it."""

    NAMES = ("policy_killed", "executor_killed", "camera_frozen", "joint_states_silent", "nan_chunk", "cancel")

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._changes: list[tuple[float, bool]] = []
        self._handle: Any = None
        rig.client.node.create_subscription(Bool, "fpl_sim/holding", self._on_holding, 10)

    def _on_holding(self, holding: Bool, info: dict[str, int]) -> None:
        self._changes.append((info["source_timestamp"] / 1e9, holding.data))

    @property
    def holding(self) -> bool:
        return self._changes[-1][1]

    def stop(self, fault: str, after: float) -> tuple[float, Any]:
        """Seconds from the fault until the controller holds for good, and the episode's result."""
        self._handle = self._rig.begin(home=True)
        time.sleep(after)
        if self.holding:
            raise RuntimeError("the arm was not moving when the fault came")
        caused_at, mend = getattr(self, fault)()
        result = self._rig.client.finish_episode(self._handle)
        time.sleep(0.5)
        held_at, holding = self._changes[-1]
        mend()
        return held_at - caused_at if holding else np.inf, result

    def _killed(self, node: str) -> tuple[float, Callable[[], None]]:
        now = time.time()
        self._rig.kill(node)
        return now, lambda: self._rig.start(node)

    def _signalled(self, number: int) -> float:
        now = time.time()
        self._rig.processes.running["fpl_sim"].send_signal(number)
        return now

    def policy_killed(self) -> tuple[float, Callable[[], object]]:
        return self._killed("fpl_policy")

    def executor_killed(self) -> tuple[float, Callable[[], object]]:
        return self._killed("fpl_executor")

    def camera_frozen(self) -> tuple[float, Callable[[], object]]:
        return self._signalled(signal.SIGUSR1), lambda: self._signalled(signal.SIGUSR1)

    def joint_states_silent(self) -> tuple[float, Callable[[], object]]:
        def mend() -> None:
            self._signalled(signal.SIGUSR2)
            self._rig.client.call(Trigger, names.RECOVER)

        return self._signalled(signal.SIGUSR2), mend

    def nan_chunk(self) -> tuple[float, Callable[[], object]]:
        server, sent = self._rig.server, []

        def poisoned(request: dict[str, Any]) -> np.ndarray:
            sent.append(time.time() + server.delay)
            return sway(request) * np.nan

        server.script = poisoned
        wait_until(lambda: sent)
        return sent[0], lambda: setattr(server, "script", sway)

    def cancel(self) -> tuple[float, Callable[[], object]]:
        now = time.time()
        self._handle.cancel_goal_async()
        return now, lambda: None


def lost_to_a_kill(rig: Rig, after: float) -> float:
    """Kill the recorder, open the project, and return the seconds missing from the stream that lost most."""
    handle = rig.begin()
    time.sleep(after)
    episode, killed_at = rig.steps[-1].episode, time.time()
    rig.kill("fpl_recorder")
    rig.client.finish_episode(handle)
    episodes = Project.open(rig.project.root).episodes
    rig.start("fpl_recorder")
    recovered = [name for name in episodes.ids() if name.startswith(episode)]
    if not recovered:
        return after
    last = {record.topic: record.time_ns / 1e9 for record in Bag(episodes.folder / recovered[0])}
    return killed_at - min(last[topic] for topic in (ACTIONS, *map(camera_topic, episodes.load(recovered[0]).frames)))
