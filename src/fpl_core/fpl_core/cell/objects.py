"""Things around the robot, and where they are: fixed in `fpl.yaml`, or tracked on pose topics."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from fpl_core.errors import UserError

POSE = "geometry_msgs/msg/PoseStamped"
POSE_STALE_S = 2.0
MAX_OBJECTS = 16
MAX_DISTANCE = 10.0
TOOL = "tool"
Position = tuple[float, float, float]


def _checked_name(name: str) -> str:
    if name == TOOL:
        raise ValueError(f'"{TOOL}" is the robot\'s own. Choose another name')
    return name


def _checked_place(place: tuple[float, ...]) -> tuple[float, ...]:
    if len(place) not in (1, 3):
        raise ValueError("give x, y and z, or the height of a level surface")
    if max(map(abs, place)) > MAX_DISTANCE:
        raise ValueError(f"it is more than {MAX_DISTANCE:g} m from the robot's base. Give metres")
    return place


ObjectName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$"), AfterValidator(_checked_name)]
Place = Annotated[
    tuple[float, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(_checked_place),
]
"""In the base frame (m): x, y and z, or for a level surface z alone."""
Places = Annotated[dict[ObjectName, Place], Field(max_length=MAX_OBJECTS)]


def position_names(objects: Iterable[str]) -> tuple[str, ...]:
    """What an episode's state calls the positions of tracked objects."""
    return tuple(f"{name}.{axis}" for name in objects for axis in "xyz")


def pose_position(message: Any, topic: str, base_frame: str) -> Position | None:
    """None where the tracker has lost the object."""
    if (frame := message.header.frame_id.lstrip("/")) != base_frame:
        raise UserError(
            f'{topic} gives poses in the frame "{frame}", not in "{base_frame}". Publish them in the robot\'s base '
            "frame, and name that frame as arm.base_frame in fpl.yaml."
        )
    point = message.pose.position
    return (point.x, point.y, point.z) if math.isfinite(point.x + point.y + point.z) else None
