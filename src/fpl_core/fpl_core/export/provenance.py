"""What an exported dataset records beyond LeRobot's own fields, so that it comes back exactly."""

from typing import Literal

import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, ActionSpace
from fpl_core.axes import Axis
from fpl_core.documents import Document
from fpl_core.episode import Episode, EpisodeInfo

PROVENANCE_FILE = "meta/fpl.json"
EXACT = "fpl.exact"
"""A float64 column with each step's numbers. Trainers read the float32 columns, which round them."""
FOREIGN_ACTION = "action."
"""Starts the name of a state column that holds an action of unknown meaning."""


class ExportedEpisode(Document):
    info: EpisodeInfo
    has_gripper: bool
    digest: str
    """Of the float32 columns. If another tool has changed them, the exact column is out of date."""


class Provenance(Document):
    format: Literal[1] = 1
    action_space: ActionSpace | None
    reward_model: str | None
    axes: tuple[Axis, ...]
    cameras: dict[str, str]
    """The dataset's key for each camera."""
    episodes: tuple[ExportedEpisode, ...]


def pack(episode: Episode, state_width: int) -> np.ndarray:
    """Zeros fill the row where other episodes of the dataset have more state."""
    filling = np.zeros((len(episode), state_width - len(episode.info.state_names)))
    parts = episode.times, episode.joints, episode.gripper, episode.actions, episode.state, filling
    return np.column_stack([part for part in parts if part is not None])


def unpack(rows: np.ndarray, exported: ExportedEpisode) -> list[np.ndarray | None]:
    """Joints, gripper, actions and state."""
    info = exported.info
    widths = [1, ARM_JOINTS * bool(info.joint_names), exported.has_gripper, ACTION_WIDTH * bool(info.action_space)]
    _, joints, gripper, actions, state, _ = np.split(rows, np.cumsum([*widths, len(info.state_names)]), axis=1)
    return [part if part.size else None for part in (joints, gripper.ravel(), actions, state)]
