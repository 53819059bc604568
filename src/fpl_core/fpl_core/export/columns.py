"""An episode's columns and their statistics, under the names that openpi or LeRobot looks for."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from fpl_core.episode import Episode
from fpl_core.export.provenance import FOREIGN_ACTION

Version = Literal["v2.1", "v3"]
Statistics = dict[str, np.ndarray]
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_FLAT = 1e-6


class Column(NamedTuple):
    values: np.ndarray
    """(steps, width)"""
    names: Sequence[str] | None = None

    def feature(self) -> dict[str, Any]:
        return {"dtype": self.values.dtype.name, "shape": [self.values.shape[1]], "names": self.names}

    def arrow(self) -> pa.Array:
        """LeRobot stores a width of one as a plain number."""
        flat, width = pa.array(self.values.ravel()), self.values.shape[1]
        return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)


def robot_columns(episode: Episode, version: Version) -> dict[str, Column]:
    """State and actions in float32. For v2.1, an arm has the names of openpi's DROID config."""
    info = episode.info
    extra = {} if episode.state is None else dict(zip(info.state_names, episode.state.T, strict=True))
    foreign = {name: extra.pop(name) for name in list(extra) if name.startswith(FOREIGN_ACTION)}
    action = {name.removeprefix(FOREIGN_ACTION): values for name, values in foreign.items()}
    if episode.actions is not None:
        action = dict(zip([*info.joint_names, "gripper"], episode.actions.T, strict=True))
    joints = {} if episode.joints is None else dict(zip(info.joint_names, episode.joints.T, strict=True))
    gripper = {} if episode.gripper is None else {"gripper": episode.gripper}
    if joints and version == "v2.1":
        groups = {"joint_position": joints, "gripper_position": gripper, "actions": action}
    else:
        groups = {"observation.state": joints | gripper or extra, "action": action}
    return {
        key: Column(np.column_stack(list(group.values())).astype(np.float32), list(group))
        for key, group in groups.items()
        if group
    }


def camera_keys(cameras: Sequence[str], version: Version) -> dict[str, str]:
    """The camera behind each of the dataset's keys."""
    if version == "v3":
        return {f"observation.images.{camera}": camera for camera in cameras}
    # openpi demands a second exterior picture, and never looks at it.
    droid = {"exterior_image_1_left": "exterior", "exterior_image_2_left": "exterior", "wrist_image_left": "wrist"}
    keys = {key: camera for key, camera in droid.items() if camera in cameras}
    return keys | {f"{camera}_image": camera for camera in cameras if camera not in keys.values()}


def statistics(values: np.ndarray, count: int | None = None) -> Statistics:
    """Of each column of (rows, width)."""
    values = values.astype(np.float64)
    found = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0), "std": values.std(0)}
    quantiles = dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values()), axis=0), strict=True))
    return found | quantiles | {"count": np.array([count or len(values)])}


def picture_statistics(pixels: np.ndarray, count: int) -> Statistics:
    """From a sample of uint8 (pixels, 3), shaped (3, 1, 1) on a scale of 0 to 1."""
    found = statistics(pixels / 255, count)
    return {name: values if name == "count" else values.reshape(3, 1, 1) for name, values in found.items()}


def safe_to_divide_by(found: Statistics) -> Statistics:
    """Trainers divide by the spread. What rarely varies gets its whole range, and what never does a range of ±1."""
    rare, never = found["q99"] - found["q01"] < _FLAT, found["max"] - found["min"] < _FLAT
    return found | {
        "q01": np.where(rare, found["min"] - never, found["q01"]),
        "q99": np.where(rare, found["max"] + never, found["q99"]),
        "std": np.where(never, 1.0, found["std"]),
    }


def as_lists(found: Mapping[str, Statistics]) -> dict[str, dict[str, list[Any]]]:
    return {key: {name: values.tolist() for name, values in each.items()} for key, each in found.items()}
