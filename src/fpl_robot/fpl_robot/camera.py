"""From a driver's frames to the one JPEG stream, at the robot's rate, that everything else sees."""

import math

from PIL.Image import Image

from fpl_core.pictures.images import encode_jpeg

PLAUSIBLE_INTERVAL_S = 1.0


class CameraStream:
    def __init__(self, longest_side: int, tick: float) -> None:
        self._longest_side, self._tick = longest_side, tick
        self._stamp = self._received = self._published_stamp = math.nan
        self._early_by = 0.0
        self._jpeg = b""

    def is_due(self, stamp: float, received: float) -> bool:
        """Whether to keep this frame. Stamps space the frames truly even when they arrive in a burst."""
        interval = stamp - self._stamp
        if not 0 < interval < PLAUSIBLE_INTERVAL_S:
            interval = abs(received - self._received)
        self._stamp, self._received = stamp, received
        self._early_by -= 0.0 if math.isnan(interval) else interval
        if self._early_by > self._tick / 4:
            return False
        self._early_by = max(self._early_by, -self._tick / 2) + self._tick
        return True

    def convert(self, picture: Image) -> bytes | None:
        """The due frame as a JPEG; None if the driver only sent its last frame again."""
        jpeg = encode_jpeg(picture, self._longest_side)
        repeated = self._stamp == self._published_stamp != 0 and jpeg == self._jpeg
        self._published_stamp, self._jpeg = self._stamp, jpeg
        return None if repeated else jpeg
