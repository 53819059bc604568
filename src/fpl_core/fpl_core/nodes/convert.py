"""Between plain values and ROS messages. rclpy does not check field types, so every number is cast."""

import array
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CompressedImage

from fpl_core.axes import AxisScore
from fpl_core.steps import Frame, Step
from fpl_msgs import msg


def to_stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def to_seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def floats(values: Any) -> array.array:
    return array.array("d", () if values is None else np.ravel(values).astype(float).tolist())


def to_axis_values(values: Mapping[str, float]) -> list[msg.AxisValue]:
    return [msg.AxisValue(axis=axis, value=float(value)) for axis, value in values.items()]


def from_axis_values(messages: Iterable[msg.AxisValue]) -> dict[str, float]:
    return {message.axis: message.value for message in messages}


def jpeg_to_message(jpeg: bytes, camera: str, seconds: float) -> CompressedImage:
    message = CompressedImage(format="jpeg", data=array.array("B", jpeg))
    message.header.stamp, message.header.frame_id = to_stamp(seconds), camera
    return message


def frame_from_message(camera: str, message: CompressedImage) -> Frame:
    return Frame(camera, to_seconds(message.header.stamp), message.data.tobytes())


def score_to_message(score: AxisScore) -> msg.AxisScore:
    return msg.AxisScore(
        axis=score.axis,
        model=score.model,
        raw=score.raw,
        z=float(score.z),
        uncertainty=float(score.uncertainty),
        trace=floats(score.trace.values),
        times=floats(score.trace.times),
    )


def step_to_message(step: Step) -> msg.ControlStep:
    return msg.ControlStep(
        stamp=to_stamp(step.time),
        episode=step.episode,
        joints=floats(step.joints),
        gripper=float(step.gripper),
        proposed=floats(step.proposed),
        executed=floats(step.executed),
        interventions=list(step.interventions),
        targets=to_axis_values(step.targets),
    )


def step_from_message(message: msg.ControlStep) -> Step:
    return Step(
        time=to_seconds(message.stamp),
        episode=message.episode,
        joints=np.array(message.joints),
        gripper=message.gripper,
        proposed=np.array(message.proposed) if len(message.proposed) else None,
        executed=np.array(message.executed) if len(message.executed) else None,
        interventions=tuple(message.interventions),
        targets=from_axis_values(message.targets),
    )
