"""Rollouts and demonstrations in the HDF5 layout of the original FPL release."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from fpl_core.actions import ARM_JOINTS, RATE_HZ
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.image_messages import check_size
from fpl_core.pictures.images import encode_jpeg
from fpl_core.readers.cameras import chosen_cameras
from fpl_core.readers.hdf5 import arm_episode, arm_facts, numbers, open_hdf5, side_by_side
from fpl_core.readers.source import Facts, ImportOptions, Source, Span, check_duration, digest, picture_facts
from fpl_core.spool import Frames

PAIR_FILE = "preference.json"
MAX_LABEL_BYTES = 2**20
_CAMERAS = {"exterior": "agent_view", "wrist": "wrist"}


def release_sources(file: Path, options: ImportOptions) -> list[Source]:
    """One per key of the file. Labels refer to the first."""
    with open_hdf5(file) as opened:
        data = opened.get("data")
        keys = [key for key in data if f"{key}/obs" in data] if isinstance(data, h5py.Group) else []
    if not keys:
        raise UserError(f"{file} has no data/<key>/obs, so it is not in the FPL release's layout.")
    return [ReleaseSource(file, key, options, key == keys[0]) for key in keys]


def read_labels(file: Path) -> dict[str, Any]:
    if file.stat().st_size > MAX_LABEL_BYTES:
        raise UserError(f"{file} is larger than the limit of {MAX_LABEL_BYTES >> 20} MiB.")
    return dict(json.loads(file.read_bytes()))


class ReleaseSource(Source):
    kind = "fpl"

    def __init__(self, file: Path, key: str, options: ImportOptions, first: bool) -> None:
        name = f"{file.resolve().parent.name}_{file.stem}"
        super().__init__(file, options, name if first else f"{name}_{key}")
        self._key, self.first = key, first

    @cached_property
    def _labels(self) -> dict[str, Any]:
        """The pair's file. If it is broken, importing its judgements says so, and the rollout still comes in."""
        try:
            return read_labels(self.path.with_name(PAIR_FILE))
        except (OSError, ValueError, TypeError, RecursionError, UserError):
            return {}

    @property
    def facts(self) -> dict[str, Any]:
        facts = self._labels.get(self.path.stem.removesuffix("_large"))
        return facts if isinstance(facts, dict) and self.first else {}

    @cached_property
    def _identity(self) -> str:
        with open_hdf5(self.path) as file:
            demo = file["data"][self._key]
            ends = [table[at] for table in self._pictures(demo).values() for at in (0, len(table) // 2, -1)]
            return digest(*(part for part in self._columns(demo) if part is not None), *ends)

    def recording(self) -> str:
        return self._identity

    def info(self, default_task: str, span: Span | None = None) -> EpisodeInfo:
        return super().info(str(self._labels.get("instruction") or default_task), span)

    def topics(self) -> dict[str, Facts]:
        with open_hdf5(self.path) as file:
            demo = file["data"][self._key]
            return {
                name: {"type": "image", "count": len(table), **picture_facts(Image.fromarray(table[0]))}
                for name, table in self._pictures(demo).items()
            } | arm_facts(self._columns(demo)[0])

    def read(self, info: EpisodeInfo) -> Episode:
        with open_hdf5(self.path) as file:
            demo = file["data"][self._key]
            tables, columns = self._pictures(demo), self._columns(demo)
            usual = {camera: name for camera, name in _CAMERAS.items() if name in tables}
            chosen = chosen_cameras(tables, self.options.cameras) or usual
            if not chosen:
                raise UserError(
                    f"it has no obs/agent_view or obs/wrist. Choose with --camera from: {', '.join(tables)}."
                )
            frames = {camera: Frames.of(self._jpegs(tables[name], camera)) for camera, name in chosen.items()}
        times = np.arange(max(map(len, frames.values()))) / RATE_HZ
        succeeded = self.facts.get("succeeded")
        return arm_episode(info, times, frames, columns, succeeded if isinstance(succeeded, bool) else None)

    def _jpegs(self, table: h5py.Dataset, camera: str) -> Iterator[bytes]:
        # Reading frame by frame would unpack a chunk again for each frame in it.
        block = min(table.chunks[0] if table.chunks else 1, max(1, 2**28 // (table.size // len(table))))
        for start in range(0, len(table), block):
            for pixels in table[start : start + block]:
                yield encode_jpeg(Image.fromarray(pixels), self.options.camera(camera).longest_side)

    @staticmethod
    def _pictures(demo: h5py.Group) -> dict[str, h5py.Dataset]:
        tables = {name: t for name, t in demo["obs"].items() if isinstance(t, h5py.Dataset) and t.ndim == 4}
        tables = {name: table for name, table in tables.items() if table.shape[3] == 3 and len(table)}
        for name, table in tables.items():
            check_size(table.shape[2], table.shape[1])
            check_duration(len(table) / RATE_HZ, name)
            if table.dtype != np.uint8:
                raise UserError(f"obs/{name} holds {table.dtype}; pictures must be uint8.")
        return tables

    @staticmethod
    def _columns(demo: h5py.Group) -> tuple[np.ndarray | None, ...]:
        if isinstance(demo.get("actions"), h5py.Dataset):
            absolute = numbers(demo, "actions_abs")
            velocity, grip = numbers(demo, "actions", ARM_JOINTS), None if absolute is None else absolute[:, -1:]
        else:
            velocity = numbers(demo, "actions/joint_velocity", ARM_JOINTS)
            grip = numbers(demo, "actions/gripper_position", 1)
        return numbers(demo, "obs/JOINT_POS", ARM_JOINTS), numbers(demo, "obs/GRIPPER", 1), side_by_side(velocity, grip)
