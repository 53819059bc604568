"""The camera node: one driver's topic or device in, one JPEG stream out."""

import struct
import threading
import time
from typing import Any

import av
from sensor_msgs.msg import CompressedImage, Image

from fpl_core import names
from fpl_core.bags.messages import COMPRESSED_IMAGE, IMAGE, stock_types
from fpl_core.bags.storage import Record
from fpl_core.errors import UserError, choices
from fpl_core.nodes.base import ERROR, OK, STREAM_DEPTH, WARN, Health, ProjectNode, run, take_priority
from fpl_core.nodes.convert import jpeg_to_message
from fpl_core.nodes.discovery import MatchedSubscription
from fpl_core.pictures.image_messages import decode_image, one_lens
from fpl_robot.camera import CameraStream

RECEIVING_PRIORITY = 5
DRIVER_DEPTH = 6
"""Frames. More would let this node fall behind by longer than the executor allows a camera."""


class CameraNode(ProjectNode):
    def __init__(self) -> None:
        # DDS starts its threads now. A large frame comes in pieces, which the driver overwrites if they wait.
        take_priority(RECEIVING_PRIORITY)
        super().__init__("fpl_camera")
        take_priority(0)
        self._name = self.setting("camera", "exterior", "Which of the robot's cameras this is")
        if self._name not in self.robot.cameras:
            raise UserError(f'The robot has no camera "{self._name}". ' + choices(self._name, self.robot.cameras))
        self._camera = self.robot.cameras[self._name]
        self._stream = CameraStream(self._camera.longest_side, self.robot.tick)
        self._output = self.create_publisher(CompressedImage, names.camera_stream(self._name), STREAM_DEPTH)
        self._published, self._fault = 0, ""
        self._closing = threading.Event()
        self._source = None
        if self._camera.driver == "v4l2":
            threading.Thread(target=self._read_device, daemon=True).start()
        else:
            stock_types()  # Built now, not while the first frames wait.
            kinds = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage}
            self._source = MatchedSubscription(self, self._camera.topic, kinds, self._on_bytes, DRIVER_DEPTH, raw=True)

    def _on_bytes(self, kind: str, data: bytes) -> None:
        """Frames that are not due are never parsed, and the others' pixels are not copied."""
        received = time.time()
        seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
        if self._stream.is_due(seconds + nanoseconds / 1e9, received):
            try:
                message = Record(self._camera.topic, kind, "cdr", 0, data).decode()
                self._publish(decode_image(message, self._camera.lens), received)
            except UserError as error:
                self._fault = f"a frame on {self._camera.topic} is unusable: {error}"

    def _read_device(self) -> None:
        while not self._closing.is_set():
            try:
                with av.open(self._camera.device, format="v4l2") as device:
                    for frame in device.decode(video=0):
                        if self._closing.is_set():
                            return
                        if self._stream.is_due(frame.time or 0.0, received := time.time()):
                            self._publish(one_lens(frame.to_image(), self._camera.lens), received)
            except (av.FFmpegError, OSError) as error:
                self._fault = f"{self._camera.device} cannot be read: {error.strerror}"
                self._closing.wait(0.5)

    def _publish(self, picture: Any, received: float) -> None:
        if jpeg := self._stream.convert(picture):
            self._output.publish(jpeg_to_message(jpeg, self._name, received))
            self._published += 1
        else:
            self._fault = "the driver repeats one frame"

    def health(self) -> Health:
        rate, fault, self._published, self._fault = self._published, self._fault, 0, ""
        if not rate:
            return ERROR, fault or (self._source and self._source.problem) or "no frames arrive"
        return (WARN if fault or rate < self.robot.rate_hz - 2 else OK), f"{rate} Hz{fault and '; '}{fault}"

    def close(self) -> None:
        self._closing.set()


def main() -> None:
    run(CameraNode)


if __name__ == "__main__":
    main()
