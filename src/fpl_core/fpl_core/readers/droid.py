"""One of DROID's raw folders: `trajectory.h5`, and an MP4 per camera with a frame for each of its rows."""

import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fpl_core.actions import ARM_JOINTS, RATE_HZ
from fpl_core.cell.robot import Camera
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.readers.cameras import chosen_cameras
from fpl_core.readers.clocks import MAX_GAP_S
from fpl_core.readers.hdf5 import arm_episode, arm_facts, numbers, open_hdf5, side_by_side
from fpl_core.readers.source import TRAJECTORY_FILE, Facts, Source, Span
from fpl_core.readers.video import Shrinker, frames_from, open_video, video_facts
from fpl_core.spool import Frames
from fpl_core.store.models import file_hash

_JOINTS = "observation/robot_state/joint_positions"
_WRIST_TYPE = 0


class DroidSource(Source):
    kind = "droid"

    @cached_property
    def _hash(self) -> str:
        return file_hash(self.path / TRAJECTORY_FILE)

    def recording(self) -> str:
        return self._hash

    def info(self, default_task: str, span: Span | None = None) -> EpisodeInfo:
        with open_hdf5(self.path / TRAJECTORY_FILE) as file:
            stated = file.attrs.get("current_task", "")
        stated = stated.decode() if isinstance(stated, bytes) else str(stated)
        return super().info(self._annotation() or stated or default_task, span)

    def _annotation(self) -> str | None:
        """DROID's instructions were written afterwards, and come in one file for the whole set."""
        names = [file.stem.removeprefix("metadata_") for file in self.path.glob("metadata_*.json")]
        folders = self.path.resolve().parents[:5] if names else ()
        for file in (file for folder in folders for file in sorted(folder.glob("aggregated-annotations*.json"))):
            return dict(_annotations(file).get(names[0], {})).get("language_instruction1")
        return None

    def _videos(self) -> dict[str, Path]:
        """By serial number. A camera's left lens alone comes before its stereo pair."""
        files = sorted(self.path.glob("recordings/MP4/[!.]*.mp4"), key=lambda file: "stereo" not in file.stem)
        return dict(sorted({file.stem.removesuffix("-stereo"): file for file in files}.items()))

    def topics(self) -> dict[str, Facts]:
        with open_hdf5(self.path / TRAJECTORY_FILE) as file:
            arm = arm_facts(numbers(file, _JOINTS, ARM_JOINTS))
        return {serial: video_facts(video) for serial, video in self._videos().items()} | arm

    def read(self, info: EpisodeInfo) -> Episode:
        videos = self._videos()
        with open_hdf5(self.path / TRAJECTORY_FILE) as file:
            if (joints := numbers(file, _JOINTS, ARM_JOINTS)) is None:
                raise UserError(f"{TRAJECTORY_FILE} has no {_JOINTS}, so DROID did not write it.")
            gripper = numbers(file, "observation/robot_state/gripper_position", 1)
            commands = numbers(file, "action/joint_velocity", ARM_JOINTS), numbers(file, "action/gripper_position", 1)
            milliseconds = numbers(file, "observation/timestamp/control/step_start", 1)
            types = {serial: numbers(file, f"observation/camera_type/{serial}") for serial in videos}
            succeeded = bool(file.attrs["success"]) if "success" in file.attrs else None
        serials = chosen_cameras(videos, self.options.cameras) or _cameras(types)
        frames = {name: Frames.of(islice(self._jpegs(videos[s], name), len(joints))) for name, s in serials.items()}
        times = np.arange(len(joints)) / RATE_HZ
        if milliseconds is not None:
            stamped = (milliseconds[:, 0] - milliseconds[0, 0]) / 1000
            times = stamped if ((np.diff(stamped) > 0) & (np.diff(stamped) < MAX_GAP_S)).all() else times
        return arm_episode(info, times, frames, (joints, gripper, side_by_side(*commands)), succeeded)

    def _jpegs(self, video: Path, camera: str) -> Iterator[bytes]:
        side = self.options.camera(camera).longest_side
        whole, left = Shrinker(Camera(longest_side=side)), Shrinker(Camera(longest_side=side, lens="left"))
        with open_video(video) as container:
            for _, frame in frames_from(container):
                # Older recordings hold both lenses under the plain name.
                yield (left if "stereo" in video.stem or frame.width > 3 * frame.height else whole)(frame)


def _cameras(types: dict[str, np.ndarray | None]) -> dict[str, str]:
    """DROID calls the exterior camera with the lower serial number its first."""
    if not types:
        raise UserError("it has no videos in recordings/MP4. Convert its SVO files with DROID's svo_to_mp4.py.")
    if len(types) > 1 and any(kind is None for kind in types.values()):
        raise UserError(
            f"it does not say which camera is which: {', '.join(types)}. "
            "Choose with `fpl import --camera exterior=SERIAL --camera wrist=SERIAL`."
        )
    wrists = [serial for serial, kind in types.items() if kind is not None and kind[0, 0] == _WRIST_TYPE]
    sides = {"exterior": [serial for serial in types if serial not in wrists], "wrist": wrists}
    return {camera: serials[0] for camera, serials in sides.items() if serials}


@lru_cache(maxsize=1)
def _annotations(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))
