"""Someone else's ROS 2 bag as an episode, on the clock of the bag's own receive times."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fpl_core.actions import DROID, joint_command
from fpl_core.bags.messages import COMPRESSED_IMAGE, IMAGE, JOINT_STATE, JOINT_TRAJECTORY, NANOSECONDS
from fpl_core.bags.storage import Bag, Record
from fpl_core.episode import MAX_DURATION_S, SAME_TIME, Episode, EpisodeInfo, latest_at
from fpl_core.errors import UserError
from fpl_core.image_messages import decode_image
from fpl_core.images import encode_jpeg
from fpl_core.readers.topics import Topics, choose_topics
from fpl_core.robot import RobotConfig
from fpl_core.teleop import gripper_intent, named_positions

MAX_GAP_S = 2.0
"""A stream may be silent for this long. Holding its last value any longer would invent data."""


@dataclass
class _Stream:
    stamps: list[int] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)


def read_bag(path: Path, info: EpisodeInfo, robot: RobotConfig, cameras: Mapping[str, str]) -> Episode:
    bag = Bag(path)
    topics = choose_topics(bag, robot, cameras)
    streams, bad_frames = _read_streams(bag, topics, robot)
    if not (shown := [camera for camera in topics.cameras if camera in streams]) and "arm" not in streams:
        raise UserError(f"{path} has no readable picture or joint state. {' '.join(bad_frames)}")
    times, steps = _align(path, streams, robot.tick)

    def column(name: str) -> Any:
        return np.array([streams[name].values[index] for index in steps[name]]) if name in steps else None

    joints, gripper, actions = column("arm"), column("gripper"), None
    if joints is not None and gripper is not None and "command" in steps:
        intent = column("grip") if "grip" in steps else gripper_intent(gripper)
        actions = np.column_stack([joint_command(joints, column("command")), intent])
    flags = [*bad_frames, *(f"{name} ends early; what came before was read" for name in bag.cut)]
    facts = {
        "joint_names": () if joints is None else topics.joint_names,
        "action_space": None if actions is None else DROID,
        "flags": tuple(flags),
    }
    frames = {camera: [streams[camera].values[index] for index in steps[camera]] for camera in shown}
    return Episode(info.model_copy(update=facts), times, frames, joints, None if joints is None else gripper, actions)


def _read_streams(bag: Bag, topics: Topics, robot: RobotConfig) -> tuple[dict[str, _Stream], list[str]]:
    """Streams by camera name, or as arm, gripper, command and grip; and a line on each camera's bad frames."""
    streams: dict[str, _Stream] = defaultdict(_Stream)
    bad: Counter[str] = Counter()
    first_fault: dict[str, str] = {}

    def keep(name: str, record: Record, value: Any) -> None:
        if value is not None:
            streams[name].stamps.append(record.time_ns)
            streams[name].values.append(value)

    for record in bag:
        if record.type in (IMAGE, COMPRESSED_IMAGE):
            for camera in (name for name, topic in topics.cameras.items() if topic == record.topic):
                settings = robot.cameras.get(camera, next(iter(robot.cameras.values())))
                try:
                    picture = decode_image(record.decode(), settings.lens)
                    keep(camera, record, encode_jpeg(picture, settings.longest_side))
                except UserError as error:
                    bad[record.topic] += 1
                    first_fault.setdefault(record.topic, str(error))
        elif record.type == JOINT_STATE and record.topic in (topics.arm, topics.gripper):
            message = record.decode()
            if record.topic == topics.arm:
                keep("arm", record, named_positions(message.name, message.position, topics.joint_names))
            finger = named_positions(message.name, message.position, [topics.gripper_joint])
            if record.topic == topics.gripper and finger is not None:
                keep("gripper", record, robot.gripper.closure(finger[0]))
        elif record.type == JOINT_TRAJECTORY and record.topic == topics.command:
            if (message := record.decode()).points:
                target = named_positions(message.joint_names, message.points[0].positions, topics.joint_names)
                keep("command", record, target)
        elif record.topic == topics.grip:
            keep("grip", record, float(np.clip(record.decode().data, 0, 1)))
    return dict(streams), [f"{count} bad frames on {topic}: {first_fault[topic]}." for topic, count in bad.items()]


def _align(path: Path, streams: Mapping[str, _Stream], tick: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Step times, and for each stream which of its values is in force at each step."""
    sensors = [name for name in streams if name not in ("command", "grip")]
    start = max(min(streams[name].stamps) for name in sensors)
    seconds = {name: (np.array(stream.stamps) - start) / NANOSECONDS for name, stream in streams.items()}
    end = max(seconds[name].max() for name in sensors)
    if end > MAX_DURATION_S:
        raise UserError(f"{path} spans {end:.0f} s, above the limit of {MAX_DURATION_S:.0f} s for an episode.")
    times = np.arange(0, end + SAME_TIME, tick)
    if "command" in seconds:
        commanded = np.unique(seconds["command"].clip(0, end))
        # Commands at the robot's own rate are the steps: a grid beside them would skip and repeat some.
        on_the_tick = len(commanded) > 1 and (abs(np.diff(commanded) / tick - 1) < 0.5).all()
        times = commanded if on_the_tick else times[times >= commanded[0] - tick]
    steps = {}
    for name, stamps in seconds.items():
        order = np.argsort(stamps, kind="stable")
        steps[name] = order[latest_at(stamps[order], times)]
        if name in sensors and (gap := (times - stamps[steps[name]]).max()) > MAX_GAP_S:
            raise UserError(f"{path}: the {name} stream is silent for {gap:.1f} s (limit {MAX_GAP_S:.0f} s).")
    return times - times[0], steps
