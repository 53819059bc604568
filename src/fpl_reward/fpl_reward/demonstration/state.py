"""The state that a cost is a function of: the tool's pose and where the objects are, each entry by name."""

from collections.abc import Mapping, Sequence

import numpy as np

from fpl_core.cell.kinematics import tool_pose
from fpl_core.cell.objects import TOOL, ObjectName, position_names
from fpl_core.documents import Document
from fpl_core.episode import Episode
from fpl_core.errors import UserError

POSITION = position_names([TOOL])
ROTATION = tuple(f"{TOOL}.r{row}{column}" for row in "xyz" for column in "xyz")
"""Row by row: `tool.rzx` is the upward part of the tool's x axis."""
TOOL_ENTRIES = (*POSITION, *ROTATION)
Whereabouts = Mapping[str, Sequence[float] | np.ndarray]
"""Per object, (..., 3) for a point and (..., 1) for a level surface."""


class Layout(Document):
    points: tuple[ObjectName, ...]
    surfaces: tuple[ObjectName, ...]
    tool_length: float

    @classmethod
    def of(cls, places: Whereabouts, tool_length: float) -> "Layout":
        points = tuple(name for name in sorted(places) if np.shape(places[name])[-1] == 3)
        return cls(points=points, surfaces=tuple(sorted(set(places) - set(points))), tool_length=tool_length)

    @property
    def objects(self) -> tuple[str, ...]:
        return (*self.points, *self.surfaces)

    @property
    def names(self) -> tuple[str, ...]:
        return (*TOOL_ENTRIES, *position_names(self.points), *(f"{name}.z" for name in self.surfaces))

    def states(self, joints: np.ndarray, places: Whereabouts) -> np.ndarray:
        """(..., entries) for joint angles (..., 7), against which the places must broadcast."""
        pose, shape = tool_pose(joints, self.tool_length), joints.shape[:-1]
        parts = [pose[..., :3, 3], pose[..., :3, :3].reshape(*shape, len(ROTATION))]
        for name in self.objects:
            width = 3 if name in self.points else 1
            if name not in places or np.shape(places[name])[-1] != width:
                form = "X,Y,Z" if width == 3 else "HEIGHT"
                raise UserError(f"The place of {name} is needed. Give --at {name}={form}, or set objects in fpl.yaml.")
            parts.append(np.broadcast_to(places[name], (*shape, width)))
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def distances(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Per object, the tool's distance from it: seen from above for a point, and in height for a surface."""
        column = self.names.index
        around = {
            name: np.linalg.norm(states[..., :2] - states[..., [column(f"{name}.x"), column(f"{name}.y")]], axis=-1)
            for name in self.points
        }
        return around | {name: np.abs(states[..., 2] - states[..., column(f"{name}.z")]) for name in self.surfaces}


def tracked(state_names: Sequence[str]) -> list[str]:
    """The objects whose positions an episode recorded."""
    stems = dict.fromkeys(name.partition(".")[0] for name in state_names)
    return [name for name in stems if set(position_names([name])) <= set(state_names)]


def recorded_places(episode: Episode) -> dict[str, np.ndarray]:
    """(steps, 3) for each tracked object."""
    names, state = episode.info.state_names, episode.state
    if state is None:
        return {}
    return {name: state[:, [*map(names.index, position_names([name]))]] for name in tracked(names)}
