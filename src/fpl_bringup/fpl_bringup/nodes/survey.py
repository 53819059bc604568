"""Listening to the robot's topics for `fpl doctor`. Nothing is published."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.action import get_action_names_and_types
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, JointState

from fpl_bringup.nodes.client import connected
from fpl_bringup.running.environment import SHARED_MEMORY_PROFILE
from fpl_bringup.running.findings import Finding
from fpl_core import names
from fpl_core.bags.messages import COMPRESSED_IMAGE, IMAGE, JOINT_STATE
from fpl_core.cell.robot import RobotConfig
from fpl_core.errors import UserError, choices
from fpl_core.nodes.base import OK
from fpl_core.nodes.convert import to_seconds
from fpl_core.nodes.discovery import MatchedSubscription
from fpl_core.pictures.image_messages import decode_image

LISTEN_S = 4.0
CLOCK_SKEW_S = 0.5
CAMERA_GAP_S = 0.2
_LOST_FRAMES = f"Large frames get lost. Give the driver FASTRTPS_DEFAULT_PROFILES_FILE={SHARED_MEMORY_PROFILE}"


@dataclass
class _Listener:
    check: str
    topic: str
    kinds: dict[str, Any]
    min_hz: float
    inspect: Callable[[list[Any]], str]
    """Describes the last messages, or raises what is wrong with them."""

    def listen(self, node: Node) -> None:
        self._arrivals: list[tuple[float, float]] = []
        self._messages: list[Any] = []
        self._source = MatchedSubscription(node, self.topic, self.kinds, self._on_message, depth=50)

    def _on_message(self, _: str, message: Any) -> None:
        self._arrivals.append((time.time(), to_seconds(message.header.stamp)))
        self._messages = [*self._messages[-(1 if IMAGE in self.kinds else 99) :], message]

    def findings(self, node: Node) -> Iterator[Finding]:
        if self._source.problem:
            others = [name for name, kinds in node.get_topic_names_and_types() if self.kinds.keys() & kinds]
            cure = "Start the drivers, or set the topic in fpl.yaml. " + choices(self.topic, others)
            yield Finding(self.check, "fail", f"{self._source.problem}.", cure.removesuffix(" There are none."))
            return
        arrived, stamps = np.array(self._arrivals).reshape(-1, 2).T
        rate = (len(arrived) - 1) / (time.time() - arrived[0]) if len(arrived) else 0.0
        qos = "reliable" if self._source.reliable else "best effort"
        if rate < 0.9 * self.min_hz:
            cure = "Raise the driver's rate, or lighten this computer's load."
            if IMAGE in self.kinds and not self._source.reliable:
                cure = _LOST_FRAMES
            yield Finding(
                self.check, "fail", f"{rate:.0f} Hz on {self.topic} ({qos}), below {self.min_hz:.0f} Hz.", cure
            )
            return
        if IMAGE in self.kinds and (gap := np.diff(arrived[len(arrived) // 4 :]).max()) > CAMERA_GAP_S:
            yield Finding(self.check, "fail", f"{rate:.0f} Hz, {qos}, but with a gap of {gap:.2f} s.", _LOST_FRAMES)
            return
        try:
            yield Finding(self.check, "ok", f"{rate:.0f} Hz, {qos}{self.inspect(self._messages)}.")
        except UserError as error:
            yield Finding.from_error(self.check, error)
        if stamps[-1] == stamps[0] != 0:
            yield Finding("clocks", "fail", f"The stamps on {self.topic} do not advance.", "Restart its driver.")
        elif abs(skew := float(np.median(arrived - stamps))) > CLOCK_SKEW_S:
            found = f"are {skew:.1f} s behind this computer's clock" if stamps.any() else "are zero"
            cure = "Arrival times are used instead. To be rid of this, synchronise the clocks with chrony."
            yield Finding("clocks", "note", f"The stamps on {self.topic} {found}.", cure)


def _has_joints(*wanted: str) -> Callable[[list[Any]], str]:
    def inspect(messages: list[Any]) -> str:
        seen = sorted({name for message in messages for name in message.name})
        if missing := next((name for name in wanted if name not in seen), None):
            raise UserError(f"There is no joint {missing}, only {', '.join(seen)}. Set the joint names in fpl.yaml.")
        return ""

    return inspect


def _has_pictures(messages: list[Any]) -> str:
    try:
        return ", {}x{}".format(*decode_image(messages[-1]).size)
    except UserError as error:
        raise UserError(f"A frame is unusable: {error}. Change the driver's encoding or the topic.") from None


def survey(robot: RobotConfig, namespace: str) -> Iterator[Finding]:
    arm, gripper, joints = robot.arm, robot.gripper, {JOINT_STATE: JointState}
    listeners = [
        _Listener("joints", arm.state_topic, joints, 30, _has_joints(*arm.joints)),
        _Listener("force", arm.wrench_topic, {"geometry_msgs/msg/WrenchStamped": WrenchStamped}, 30, lambda _: ""),
        _Listener("gripper", gripper.state_topic, joints, 5, _has_joints(gripper.joint)),
    ]
    for name, camera in robot.cameras.items():
        topic = names.camera_stream(name) if camera.driver == "v4l2" else camera.topic
        pictures = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage}
        listeners.append(_Listener(f"{name} camera", topic, pictures, robot.rate_hz, _has_pictures))
    with connected(namespace) as client:
        for listener in listeners:
            listener.listen(client.node)
        time.sleep(LISTEN_S)
        findings = [finding for listener in listeners for finding in listener.findings(client.node)]
        if robot.simulated and all(finding.status == "fail" for finding in findings) and not client.health:
            yield Finding("topics", "note", "The simulator is not running.", "Start `fpl rollout` to check them.")
            return
        yield from findings
        yield from _command_paths(client.node, robot)
        for name, status in sorted(client.health.items()):
            if name.startswith("fpl_"):
                yield Finding(name, "ok" if status.level == OK else "note", status.message)


def _command_paths(node: Node, robot: RobotConfig) -> Iterator[Finding]:
    topic = node.resolve_topic_name(robot.arm.command_topic)
    if any(
        not info.node_name.startswith(("fpl_executor", "fpl_teleop"))
        for info in node.get_subscriptions_info_by_topic(topic)
    ):
        yield Finding("controller", "ok", f"It listens on {topic}.")
    else:
        cure = f"Start it: ros2 run controller_manager spawner {robot.arm.controller}"
        yield Finding("controller", "fail", f"No controller listens on {topic}.", cure)
    action, kind = node.resolve_topic_name(robot.gripper.action), robot.gripper.action_type
    offered = dict(get_action_names_and_types(node)).get(action, [])
    if not node.count_publishers(f"{action}/_action/status"):
        yield Finding("gripper action", "fail", f"Nothing offers {action}.", "Start the gripper's driver.")
    elif offered != [f"control_msgs/action/{kind}"]:
        yield Finding(
            "gripper action", "fail", f"{action} is {offered}, not {kind}.", "Set gripper.action_type in fpl.yaml."
        )
    else:
        yield Finding("gripper action", "ok", f"{kind}.")
