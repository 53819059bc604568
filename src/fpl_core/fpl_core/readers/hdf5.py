"""What the two HDF5 formats share: both hold a DROID arm's rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, DROID
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.readers.source import MAX_STEPS, Facts, finite, position_facts, within

JOINT_NAMES = tuple(f"joint{number}" for number in range(1, ARM_JOINTS + 1))


def open_hdf5(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)  # A lock fails on a read-only or network disk.


def numbers(group: h5py.Group, name: str, width: int | None = None) -> np.ndarray | None:
    """(steps, width), or None if there is no such table."""
    if not isinstance(table := group.get(name), h5py.Dataset):
        return None
    if not table.ndim or not 0 < len(table) <= MAX_STEPS or table.size > 64 * len(table):
        raise UserError(f"{name} has shape {table.shape}; expected 1 to {MAX_STEPS} short rows.")
    values = np.asarray(table, np.float64).reshape(len(table), -1)
    if width and values.shape[1] != width:
        raise UserError(f"{name} has {values.shape[1]} numbers a row, not {width}.")
    return finite(values, name)


def side_by_side(*parts: np.ndarray | None) -> np.ndarray | None:
    """None if a part is missing. A recorder that was stopped may have written a row to some tables only."""
    present = [part for part in parts if part is not None]
    if len(present) < len(parts):
        return None
    return np.hstack([part[: min(map(len, present))] for part in present])


def arm_facts(joints: np.ndarray | None) -> dict[str, Facts]:
    if joints is None:
        return {}
    return {"joints": {"type": "float[7]", "count": len(joints), **position_facts(JOINT_NAMES, joints[0])}}


def arm_episode(
    info: EpisodeInfo,
    times: np.ndarray,
    frames: dict[str, Any],
    columns: Sequence[np.ndarray | None],
    succeeded: bool | None,
) -> Episode:
    """From joints, gripper and actions, cut to the rows that every stream has."""
    lengths = [len(part) for part in (times, *frames.values(), *columns) if part is not None]
    steps, flags = min(lengths), []
    if steps < max(1, max(lengths) // 2):
        raise UserError(f"one stream has {steps} steps and another {max(lengths)}. Copy the recording again.")
    if max(lengths) - steps > 2:  # DROID's videos commonly lack the last frame.
        flags.append(f"the last {max(lengths) - steps} steps are left out: a stream ends early")
    joints, gripper, actions = (None if part is None else part[:steps] for part in columns)
    if actions is not None and (joints is None or gripper is None):
        actions = None
        flags.append("no actions: there is no joint or gripper state to go with them")
    if actions is not None and (peak := np.abs(actions[:, : ACTION_WIDTH - 1]).max()) > 1.001:
        flags.append(f"joint commands reach {peak:.2f}, beyond DROID's -1 to 1; check their units")
    facts = {
        "joint_names": () if joints is None else JOINT_NAMES,
        "action_space": None if actions is None else DROID,
        "outcome": None if succeeded is None else "success" if succeeded else "failure",
        "flags": tuple(flags),
    }
    pictures = {camera: jpegs[:steps] for camera, jpegs in frames.items()}
    closure = None if gripper is None or joints is None else gripper[:, 0]
    return within(Episode(info.model_copy(update=facts), times[:steps], pictures, joints, closure, actions))
