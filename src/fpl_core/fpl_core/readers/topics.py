"""Finding the cameras, the arm and the gripper among a bag's topics."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from fpl_core.bags.messages import COMPRESSED_IMAGE, IMAGE, JOINT_STATE, JOINT_TRAJECTORY
from fpl_core.bags.storage import Bag
from fpl_core.errors import UserError, choices
from fpl_core.image_messages import is_depth
from fpl_core.robot import RobotConfig

_RESERVED = ("arm", "gripper", "command", "grip")
_SAMPLED_MESSAGES = 200
"""Per joint topic. The arm and the gripper may take turns on one."""


@dataclass(frozen=True, slots=True)
class Topics:
    cameras: Mapping[str, str]
    arm: str | None
    joint_names: tuple[str, ...]
    gripper: str | None
    gripper_joint: str
    command: str | None
    grip: str | None


def choose_topics(bag: Bag, robot: RobotConfig, cameras: Mapping[str, str]) -> Topics:
    """The robot config's names come first, in any namespace; otherwise whatever is the only candidate."""
    by_type: dict[str, list[str]] = defaultdict(list)
    joints: dict[str, set[str]] = defaultdict(set)
    counts: Counter[str] = Counter()
    for record in bag:
        counts[record.topic] += 1
        if record.type == JOINT_STATE and counts[record.topic] <= _SAMPLED_MESSAGES:
            joints[record.topic].update(record.decode().name)
        elif counts[record.topic] == 1 and record.type in (IMAGE, COMPRESSED_IMAGE):
            if not is_depth(record.decode()):
                by_type[IMAGE].append(record.topic)
        elif counts[record.topic] == 1:
            by_type[record.type].append(record.topic)

    arms = {topic: names for topic in joints if (names := _arm_joints(joints[topic], robot))}
    arm = _named(robot.arm.state_topic, arms) or max(arms, key=counts.__getitem__, default=None)
    grippers = [topic for topic in joints if robot.gripper.joint in joints[topic]]
    chosen = _cameras(by_type[IMAGE], robot, cameras)
    if not chosen and not arm:
        found = ", ".join(sorted(counts)[:8]) or "no messages"
        raise UserError(f"{bag.path} has no colour camera and no seven-joint arm. It has: {found}.")
    return Topics(
        cameras=chosen,
        arm=arm,
        joint_names=arms[arm] if arm else (),
        gripper=_named(robot.gripper.state_topic, grippers) or max(grippers, key=counts.__getitem__, default=None),
        gripper_joint=robot.gripper.joint,
        command=_named(robot.arm.command_topic, by_type[JOINT_TRAJECTORY]) or _only(by_type[JOINT_TRAJECTORY]),
        grip=_named(robot.gripper.teleop_topic, by_type["std_msgs/msg/Float64"]),
    )


def _only(candidates: Collection[str]) -> str | None:
    return next(iter(candidates)) if len(candidates) == 1 else None


def _named(name: str, topics: Collection[str]) -> str | None:
    """The topic called `name`, with or without a leading slash, a namespace or `/compressed`."""
    patterns = (f"/?{re.escape(name.strip('/'))}", f"(.*/)?{re.escape(name.strip('/'))}(/compressed)?")
    matches = (_only([topic for topic in topics if re.fullmatch(pattern, topic)]) for pattern in patterns)
    return next(filter(None, matches), None)


def _arm_joints(names: set[str], robot: RobotConfig) -> tuple[str, ...]:
    if names >= set(robot.arm.joints):
        return robot.arm.joints
    prefixes = [name[:-1] for name in names if name.endswith("joint7")]
    arms = [tuple(f"{prefix}{number}" for number in range(1, 8)) for prefix in prefixes]
    return arms[0] if len(arms) == 1 and names >= set(arms[0]) else ()


def _cameras(topics: list[str], robot: RobotConfig, wanted: Mapping[str, str]) -> dict[str, str]:
    chosen = {}
    for camera, name in wanted.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", camera) or camera in _RESERVED:
            raise UserError(f'"{camera}" cannot name a camera. Use a lower-case word such as exterior or wrist.')
        if not (topic := _named(name, topics)):
            raise UserError(f"There is no colour camera on {name}. " + choices(name, topics))
        chosen[camera] = topic
    if chosen:
        return chosen
    chosen = {name: topic for name, camera in robot.cameras.items() if (topic := _named(camera.topic, topics))}
    if len(chosen) == len(robot.cameras):
        return chosen
    views = [topic for topic in topics if topic.removesuffix("/compressed") not in set(topics) - {topic}]
    wrists = [topic for topic in views if re.search("wrist|hand|zedm|zed_mini", topic, re.IGNORECASE)]
    sides = {"exterior": [topic for topic in views if topic not in wrists], "wrist": wrists}
    if any(len(candidates) > 1 for candidates in sides.values()):
        raise UserError(
            f"Several cameras could be meant: {', '.join(views)}. "
            "Choose with --camera exterior=TOPIC and --camera wrist=TOPIC."
        )
    return {camera: candidates[0] for camera, candidates in sides.items() if candidates}
