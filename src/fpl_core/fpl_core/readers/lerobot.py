"""An episode of a LeRobot dataset."""

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zlib import crc32

import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, DROID, RATE_HZ
from fpl_core.cell.robot import Camera
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.export.provenance import EXACT, FOREIGN_ACTION, ExportedEpisode, unpack
from fpl_core.pictures.image_messages import decode_image, to_jpeg
from fpl_core.readers.cameras import chosen_cameras, guess_cameras
from fpl_core.readers.lerobot_files import Dataset
from fpl_core.readers.source import (
    Facts,
    ImportOptions,
    Source,
    Span,
    decoded,
    digest,
    finite,
    picture_facts,
    position_facts,
    within,
)
from fpl_core.readers.video import Shrinker, frames_from, open_video, video_facts
from fpl_core.spool import Frames, Spool

# The columns of an arm and of its actions, as openpi and LeRobot each convert DROID, then in general.
_ARMS = (
    ("joint_position", "gripper_position"),
    ("observation.state.joint_position", "observation.state.gripper_position"),
)
_STATES = (("observation.state",), ("state",), ("joint_position",))
_ACTIONS = (("action.joint_velocity", "action.gripper_position"), ("action",), ("actions",))


def lerobot_sources(root: Path, options: ImportOptions) -> list[Source]:
    dataset = Dataset(root)
    return [LeRobotSource(dataset, episode, options) for episode in dataset.episodes]


class LeRobotSource(Source):
    kind = "lerobot"

    def __init__(self, dataset: Dataset, episode: dict[str, Any], options: ImportOptions) -> None:
        super().__init__(dataset.root, options, f"{dataset.root.resolve().name}_{episode['episode_index']:06d}")
        self._dataset, self._episode = dataset, episode

    @cached_property
    def _rows(self) -> Any:
        return self._dataset.rows(self._episode)

    def _numbers(self, *keys: str) -> np.ndarray:
        """The columns side by side, as (steps, width)."""
        columns = [np.array(self._rows[key].to_pylist(), np.float64).reshape(len(self._rows), -1) for key in keys]
        return np.hstack([finite(column, f"{key} of {self.name}") for key, column in zip(keys, columns, strict=True)])

    def _first_of(self, choices: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
        return next((keys for keys in choices if set(keys) <= set(self._rows.column_names)), ())

    def _robot_keys(self) -> list[str]:
        return sorted({*self._first_of(_ARMS + _STATES), *self._first_of(_ACTIONS), "timestamp"})

    @cached_property
    def _rows_digest(self) -> str:
        return digest(*(self._numbers(key).astype(np.float32) for key in self._robot_keys()))

    @cached_property
    def _exported(self) -> ExportedEpisode | None:
        """The episode as we exported it, unless another tool has changed it since."""
        provenance, index = self._dataset.provenance, self._episode["episode_index"]
        if provenance and index < len(provenance.episodes) and EXACT in self._rows.column_names:
            return provenance.episodes[index] if provenance.episodes[index].digest == self._rows_digest else None
        return None

    @cached_property
    def _identity(self) -> str:
        checksums = [crc32(data) for key in self._dataset.cameras()[:1] for data in self._stored_pictures(key)]
        return digest(self._rows_digest.encode(), np.array(checksums))

    def steps(self) -> int:
        return int(self._episode["length"])

    def recording(self) -> str:
        return self._exported.info.recording if self._exported else self._identity

    def info(self, default_task: str, span: Span | None = None) -> EpisodeInfo:
        if self._exported and not span:
            return self._exported.info.model_copy(update={"task": self.task(self._exported.info.task)})
        tasks = [self._exported.info.task] if self._exported else self._episode.get("tasks")
        return super().info(str(tasks[0]) if tasks else default_task, span)

    def topics(self) -> dict[str, Facts]:
        topics = {}
        for key in self._dataset.cameras():
            if self._is_video(key):
                topics[key] = video_facts(*self._dataset.video(self._episode, key))
            else:
                topics[key] = {
                    "type": "image",
                    **picture_facts(decode_image(_message(next(self._stored_pictures(key))))),
                }
        for key in self._robot_keys():
            first = self._numbers(key)[0]
            topics[key] = {
                "type": f"float[{len(first)}]",
                **position_facts(self._dataset.names(key, len(first)), first),
            }
        del topics["timestamp"]
        return {key: facts | {"count": len(self._rows)} for key, facts in topics.items()}

    def read(self, info: EpisodeInfo) -> Episode:
        frames = {camera: self._frames(key, camera) for camera, key in self._camera_keys().items()}
        if self._exported:
            kept = {"joint_names", "state_names", "action_space", "simulated"}
            facts, columns = self._exported.info.model_dump(include=kept), unpack(self._numbers(EXACT), self._exported)
        else:
            facts, columns = self._robot()
        if not frames and all(column is None for column in columns):
            raise UserError(f"it has no camera and no state, only {', '.join(self._dataset.features)}.")
        episode = Episode(
            info.model_copy(update=facts), np.arange(len(self._rows)) / self._dataset.fps, frames, *columns
        )
        if not self._exported or info.id != self._exported.info.id:
            episode = within(episode)
        return decoded(episode if episode.actions is None else episode.at_rate(RATE_HZ))

    def _frames(self, key: str, camera: str) -> Frames:
        # Our own export was shrunk once already.
        spool, side = Spool(), 1920 if self._exported else self.options.camera(camera).longest_side

        def locate(wanted: np.ndarray) -> np.ndarray:
            rows, steps = np.unique(wanted, return_inverse=True)
            return np.fromiter(map(spool.add, self._jpegs(key, rows, side)), np.int64)[steps]

        return Frames(spool, np.arange(len(self._rows)), locate)

    def _camera_keys(self) -> dict[str, str]:
        keys = self._dataset.cameras()
        if self.options.cameras:
            return chosen_cameras(keys, self.options.cameras)
        if self._exported and self._dataset.provenance:
            stored = self._dataset.provenance.cameras
            return chosen_cameras(keys, {camera: stored[camera] for camera in self._exported.info.cameras})
        return guess_cameras(keys)

    def _robot(self) -> tuple[Facts, list[np.ndarray | None]]:
        """An arm with actions only where their meaning is known. Otherwise the numbers are kept under their names."""
        dataset, arm_keys, action_keys = self._dataset, self._first_of(_ARMS), self._first_of(_ACTIONS)
        state, action = (self._named(keys) for keys in (arm_keys or self._first_of(_STATES), action_keys))
        space = self.options.action_space or (dataset.provenance and dataset.provenance.action_space)
        actions = np.column_stack(list(action.values())) if len(action) == ACTION_WIDTH else None
        in_droid_range = actions is not None and np.abs(actions).max() <= 1 + 1e-6
        space = space or (DROID if arm_keys and in_droid_range else None)
        if space and (actions is None or len(state) != ACTION_WIDTH):
            raise UserError(f"{space} needs 8 numbers of state and of action, not {len(state)} and {len(action)}.")
        if space == DROID and not in_droid_range:
            raise UserError(
                f"its actions go beyond -1 to 1, so they are not {DROID}. Try --action-space joint_position."
            )
        facts: Facts = {"action_space": space or None}
        joints = gripper = None
        if len(state) == ACTION_WIDTH and (space or arm_keys):
            *arm, gripper = state.values()
            facts["joint_names"], joints, state = tuple(state)[:ARM_JOINTS], np.column_stack(arm), {}
        if not space:
            state |= {FOREIGN_ACTION + name: values for name, values in action.items()}
            if actions is not None:
                facts["flags"] = ("its actions are kept as state; to train a policy, import with --action-space",)
        facts["state_names"] = tuple(state)
        rest = np.column_stack(list(state.values())) if state else None
        return facts, [joints, gripper, actions if space else None, rest]

    def _named(self, keys: tuple[str, ...]) -> dict[str, np.ndarray]:
        named: dict[str, np.ndarray] = {}
        for key in keys:
            values = self._numbers(key)
            named.update(zip(self._dataset.names(key, values.shape[1]), values.T, strict=True))
        return named

    def _is_video(self, key: str) -> bool:
        return self._dataset.features[key]["dtype"] == "video"

    def _stored_pictures(self, key: str) -> Iterator[bytes]:
        """The pictures or video packets, undecoded."""
        if not self._is_video(key):
            yield from (cell["bytes"].as_py() or b"" for cell in self._rows[key])
            return
        path, start = self._dataset.video(self._episode, key)
        with open_video(path) as container:
            stream, end = container.streams.video[0], start + (len(self._rows) - 0.5) / self._dataset.fps
            unit = float(stream.time_base or 1)
            container.seek(int(start / unit), stream=stream)
            for packet in takewhile(lambda packet: (packet.pts or 0) * unit < end, container.demux(stream)):
                if (packet.pts or 0) * unit > start - 0.5 / self._dataset.fps:
                    yield bytes(packet)

    def _jpegs(self, key: str, rows: np.ndarray, side: int) -> Iterator[bytes]:
        if not self._is_video(key):
            yield from (to_jpeg(_message(cell["bytes"].as_py()), "whole", side) for cell in self._rows[key].take(rows))
            return
        (path, start), shrink = self._dataset.video(self._episode, key), Shrinker(Camera(longest_side=side))
        wanted, step, slack = start + self._numbers("timestamp")[rows, 0], 0, 0.5 / self._dataset.fps
        with open_video(path) as container:
            for time, frame in frames_from(container, wanted[0] - slack):
                while step < len(wanted) and abs(time - wanted[step]) <= slack:
                    step += 1
                    yield shrink(frame)
                if step == len(wanted) or time > wanted[step]:
                    break
        if step < len(wanted):
            raise UserError(
                f"{path} has no frame at {wanted[step]:.3f} s, for row {rows[step]} of {self.name}. Copy it again."
            )


def _message(data: bytes) -> SimpleNamespace:
    return SimpleNamespace(format="", data=data)
