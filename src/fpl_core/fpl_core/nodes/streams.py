"""The two streams that policy, recorder and reward all read: JPEG frames and control steps."""

from collections.abc import Callable
from functools import partial

from sensor_msgs.msg import CompressedImage

from fpl_core import names
from fpl_core.nodes.base import STREAM_DEPTH, ProjectNode
from fpl_core.nodes.convert import frame_from_message, step_from_message
from fpl_core.steps import Frame, Step
from fpl_msgs.msg import ControlStep


def follow(node: ProjectNode, on_frame: Callable[[Frame], None], on_step: Callable[[Step], None]) -> list[object]:
    """Subscribe, and return the subscriptions."""

    def frame(camera: str, message: CompressedImage) -> None:
        on_frame(frame_from_message(camera, message))

    cameras = [
        node.create_subscription(CompressedImage, names.camera_stream(camera), partial(frame, camera), STREAM_DEPTH)
        for camera in node.robot.cameras
    ]
    steps = node.create_subscription(ControlStep, names.STEPS, lambda m: on_step(step_from_message(m)), STREAM_DEPTH)
    return [*cameras, steps]
