"""A camera driver as heavy as a ZED: 720p BGRA at 30 Hz. Each frame shows its own number."""

import struct
import time

import numpy as np
from PIL import Image as Picture
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from fpl_core.nodes.base import ProjectNode, run
from fpl_core.pictures.images import decode_jpeg

WIDTH, HEIGHT, RATE_HZ = 1280, 720, 30
BITS = 16
BAR = 48


def frame_number(jpeg: bytes) -> int:
    pixels = np.asarray(decode_jpeg(jpeg))
    cells = pixels[2, ((np.arange(BITS) + 0.5) * pixels.shape[1] / BITS).astype(int), 1]
    return int((cells > 127) @ (1 << np.arange(BITS)))


def _texture() -> np.ndarray:
    """Detail at every scale, so that it compresses no better than a real scene."""
    rng = np.random.default_rng(0)
    layers = [rng.integers(0, 256, (HEIGHT // size, WIDTH // size, 3), np.uint8) for size in (80, 20, 8, 2)]
    scaled = [Picture.fromarray(layer).resize((WIDTH, HEIGHT), Picture.Resampling.BILINEAR) for layer in layers]
    return np.dstack([np.array(scaled).mean(axis=0), np.full((HEIGHT, WIDTH), 255)]).astype(np.uint8)


class HeavyCamera(ProjectNode):
    def __init__(self) -> None:
        super().__init__("driver")
        topic = self.robot.cameras[self.setting("camera", "exterior", "Which camera this is")].topic
        reliability = ReliabilityPolicy[self.setting("reliability", "RELIABLE", "Or BEST_EFFORT")]
        self._publisher = self.create_publisher(Image, topic, QoSProfile(depth=10, reliability=reliability))
        pixels = _texture().tobytes()
        image = Image(height=HEIGHT, width=WIDTH, encoding="bgra8", step=4 * WIDTH)
        image.data.frombytes(pixels)
        self._message = bytearray(serialize_message(image))
        self._bar = np.frombuffer(self._message, np.uint8, BAR * WIDTH * 4, self._message.find(pixels[:64]))
        self._number, self._start = 0, time.time()
        self.create_timer(1 / RATE_HZ, self._publish)

    def _publish(self) -> None:
        """As with a sensor, a frame's number and stamp follow the clock, even when this process runs late."""
        while (stamp := self._start + self._number / RATE_HZ) <= time.time():
            self._bar.reshape(BAR, BITS, -1)[:] = 255 * (self._number >> np.arange(BITS) & 1)[:, None]
            struct.pack_into("<iI", self._message, 4, int(stamp), int(stamp % 1 * 1e9))
            self._publisher.publish(bytes(self._message))
            self._number += 1


if __name__ == "__main__":
    run(HeavyCamera)
