"""An observation's pictures at a policy's size."""

import numpy as np

from fpl_core.actions import Observation
from fpl_core.errors import UserError
from fpl_core.pictures.images import prepare_image


def picture(observation: Observation, camera: str, size: int) -> np.ndarray:
    """uint8 (size, size, 3), prepared as in training whether it came as a JPEG or decoded."""
    if camera in observation.frames:
        return prepare_image(observation.frames[camera], size)
    if camera not in observation.pictures:
        raise UserError(f"The policy needs the camera {camera}, and there is no picture from it.")
    decoded = observation.pictures[camera]
    height, width, _ = decoded.shape
    if height == width == size:
        return decoded
    return prepare_image(b"P6 %d %d 255\n" % (width, height) + decoded.tobytes(), size)  # As a lossless PPM file.
