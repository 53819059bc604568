"""The stock ROS message types that episodes are stored as."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
IMAGE = "sensor_msgs/msg/Image"
JOINT_STATE = "sensor_msgs/msg/JointState"
JOINT_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
STRING = "std_msgs/msg/String"
NANOSECONDS = 10**9

_EMPTY = np.empty(0)


@cache
def stock_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def build(type_name: str, *fields: Any) -> Any:
    return stock_types().types[type_name](*fields)


def header(stamp_ns: int, frame_id: str = "") -> Any:
    return build("std_msgs/msg/Header", build("builtin_interfaces/msg/Time", *divmod(stamp_ns, NANOSECONDS)), frame_id)


def stamp_ns(stamp: Any) -> int:
    return stamp.sec * NANOSECONDS + stamp.nanosec


def jpeg_message(stamp_ns: int, camera: str, jpeg: bytes) -> Any:
    return build(COMPRESSED_IMAGE, header(stamp_ns, camera), "jpeg", np.frombuffer(jpeg, np.uint8))


def named_values(stamp_ns: int, names: Sequence[str], values: Any, frame_id: str = "") -> Any:
    positions = np.ascontiguousarray(values, np.float64)
    return build(JOINT_STATE, header(stamp_ns, frame_id), list(names), positions, _EMPTY, _EMPTY)
