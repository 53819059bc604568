"""How an episode is laid out in a bag. Stock message types only, and no topic that a robot listens to."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.bags.messages import NANOSECONDS, STRING, build, jpeg_message, named_values
from fpl_core.bags.storage import Bag
from fpl_core.bags.writer import BagWriter
from fpl_core.episode import Episode, EpisodeInfo, latest_at
from fpl_core.errors import UserError

JOINTS = "/episode/joint_states"
ACTIONS = "/episode/actions"
PROPOSED = "/episode/proposed_actions"
STATE = "/episode/state"
EVENTS = "/episode/events"
GRIPPER = "gripper"


def camera_topic(camera: str) -> str:
    return f"/episode/{camera}/compressed"


class EpisodeWriter(BagWriter):
    """Writes an episode's streams as they come, each on its own stamps."""

    def __init__(self, folder: Path, info: EpisodeInfo) -> None:
        super().__init__(folder)
        self._info = info
        self._names = (*info.joint_names, GRIPPER)

    def frame(self, time_ns: int, camera: str, jpeg: bytes) -> None:
        self.write(camera_topic(camera), time_ns, jpeg_message(time_ns, camera, jpeg))

    def joints(self, time_ns: int, joints: np.ndarray, gripper: float | None) -> None:
        values = joints if gripper is None else np.append(joints, gripper)
        self.write(JOINTS, time_ns, named_values(time_ns, self._names[: len(values)], values))

    def action(self, time_ns: int, action: np.ndarray, topic: str = ACTIONS) -> None:
        self.write(topic, time_ns, named_values(time_ns, self._names, action, self._info.action_space or ""))

    def state(self, time_ns: int, state: np.ndarray) -> None:
        self.write(STATE, time_ns, named_values(time_ns, self._info.state_names, state))

    def event(self, time_ns: int, event: Mapping[str, Any]) -> None:
        self.write(EVENTS, time_ns, build(STRING, json.dumps(event)))


def write_episode(folder: Path, episode: Episode) -> None:
    writer = EpisodeWriter(folder, episode.info)
    start_ns = int(episode.info.created.timestamp()) * NANOSECONDS
    has_rows = episode.joints is not None or episode.state is not None
    written: dict[str, bytes] = {}
    for step, time in enumerate(episode.times):
        time_ns = start_ns + round(time * NANOSECONDS)
        for camera, frames in episode.frames.items():
            # A slow camera's frame is stored once, unless the frames are all that marks the steps.
            if not (has_rows and frames[step] is written.get(camera)):
                written[camera] = frames[step]
                writer.frame(time_ns, camera, frames[step])
        if episode.joints is not None:
            gripper = None if episode.gripper is None else episode.gripper[step]
            writer.joints(time_ns, episode.joints[step], gripper)
        if episode.actions is not None:
            writer.action(time_ns, episode.actions[step])
        if episode.state is not None:
            writer.state(time_ns, episode.state[step])
    writer.close()


def read_episode(folder: Path, info: EpisodeInfo) -> Episode:
    """The steps are the actions, else the joint states, else the frames. Other streams hold their last value."""
    cameras = {camera_topic(camera): camera for camera in info.cameras}
    rows = (ACTIONS, JOINTS, STATE)
    stamps: dict[str, list[int]] = defaultdict(list)
    values: dict[str, list[Any]] = defaultdict(list)
    bag = Bag(folder)
    for record in bag:
        if record.topic in cameras or record.topic in rows:
            message = record.decode()
            stamps[record.topic].append(record.time_ns)
            values[record.topic].append(message.data.tobytes() if record.topic in cameras else message.position)
    clock = next((stamps[topic] for topic in (*rows, *cameras) if topic in stamps), [])
    if bag.cut or not clock or cameras.keys() - stamps.keys():
        raise UserError(f"The bag in {folder} is incomplete. Copy it again from where it was recorded.")

    def seconds(stamps_ns: list[int]) -> np.ndarray:
        return (np.array(stamps_ns) - clock[0]) / NANOSECONDS

    times = seconds(clock)
    held = {topic: [values[topic][i] for i in latest_at(seconds(stamps[topic]), times)] for topic in stamps}
    actions, arm, state = (np.array(held[topic]) if topic in held else None for topic in rows)
    return Episode(
        info,
        times,
        frames={camera: held[topic] for topic, camera in cameras.items()},
        joints=None if arm is None else arm[:, :ARM_JOINTS],
        gripper=arm[:, ARM_JOINTS] if arm is not None and arm.shape[1] > ARM_JOINTS else None,
        actions=actions,
        state=state,
    )
