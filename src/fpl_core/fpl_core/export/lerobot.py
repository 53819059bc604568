"""Episodes as a LeRobot dataset, with their scores in the task text."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from fpl_core.actions import RATE_HZ
from fpl_core.axes import Axis
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.export import columns
from fpl_core.export.columns import Column, Version
from fpl_core.export.layouts import CHUNK, Version2, Version3, write_json
from fpl_core.export.provenance import EXACT, PROVENANCE_FILE, ExportedEpisode, Provenance, pack
from fpl_core.pictures.images import decode_jpeg
from fpl_core.progress import note, track
from fpl_core.project import Project
from fpl_core.prompts import conditioned_task
from fpl_core.readers.source import digest
from fpl_core.store.files import new_folder


@dataclass(frozen=True, slots=True)
class Conditioning:
    """A z-score per episode id and axis slug."""

    model: str | None = None
    axes: Sequence[Axis] = ()
    z: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


def exportable(infos: Sequence[EpisodeInfo]) -> list[EpisodeInfo]:
    """A dataset has one set of columns: those of most episodes, among the ones with actions if any have them."""
    if not infos:
        raise UserError("There are no episodes to export. Run `fpl record`, `fpl import` or `fpl sim collect`.")
    if len(spaces := {info.action_space for info in infos if info.action_space}) > 1:
        raise UserError(
            f"The episodes mix {' and '.join(sorted(spaces))} actions, whose statistics do not mix. "
            "Choose with --action-space."
        )

    def shape(info: EpisodeInfo) -> tuple[Any, ...]:
        named = () if info.action_space else info.state_names
        return info.action_space, frozenset(info.cameras), len(info.joint_names), named

    usual = Counter(shape(info) for info in infos if info.action_space or not spaces).most_common(1)[0][0]
    if odd := [info.id for info in infos if shape(info) != usual]:
        note(
            f"{len(odd)} episodes, such as {odd[0]}, have no actions or other cameras or joints, and are left out. "
            "Export them apart with --episode."
        )
    return [info for info in infos if shape(info) == usual]


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists, and is never overwritten. Choose a new folder.")


def export_lerobot(
    project: Project, infos: Sequence[EpisodeInfo], folder: Path, version: Version, conditioning: Conditioning
) -> dict[str, Any]:
    """Write `infos`, as `exportable` chose them. The folder appears only once it is whole. Returns `info.json`."""
    check_free(folder)
    rates = [(info.steps - 1) / info.duration_s for info in infos if info.duration_s] or [RATE_HZ]
    fps = RATE_HZ if infos[0].action_space else int(np.clip(round(np.median(rates)), 1, 240))
    with new_folder(folder.resolve()) as draft:
        state_width = max(len(info.state_names) for info in infos)
        dataset = _Dataset(draft, version, fps, project.episodes.load(infos[0].id), state_width, conditioning)
        for info in track(infos, "Exporting"):
            dataset.add(_on_the_grid(project.episodes.load(info.id), fps))
        return dataset.finish()


def _on_the_grid(episode: Episode, fps: int) -> Episode:
    if episode.actions is not None and len(episode) > 1 and abs(np.median(np.diff(episode.times)) * fps - 1) < 0.25:
        # Each step is a command. Resampling would skip some and repeat others across a pause.
        return replace(episode, times=np.arange(len(episode)) / fps)
    return episode.at_rate(fps)


class _Dataset:
    def __init__(
        self, root: Path, version: Version, fps: int, first: Episode, state_width: int, conditioning: Conditioning
    ) -> None:
        self._root, self._version, self._fps, self._conditioning = root, version, fps, conditioning
        self._cameras = columns.camera_keys(first.info.cameras, version)
        sizes = {key: decode_jpeg(first.frames[camera][0]).size for key, camera in self._cameras.items()}
        self._files = (Version2 if version == "v2.1" else Version3)(root, fps, sizes)
        self._features: dict[str, Any] = {}
        self._tasks: dict[str, int] = {}
        self._episodes: list[ExportedEpisode] = []
        self._values: dict[str, list[np.ndarray]] = defaultdict(list)
        self._steps = 0
        self._state_width = state_width

    def add(self, episode: Episode) -> None:
        z = self._conditioning.z.get(episode.info.id, {})
        task = conditioned_task(episode.info.task, self._conditioning.axes, z)
        steps, robot = np.arange(len(episode)), columns.robot_columns(episode, self._version)
        numbers: dict[str, Any] = {
            **{f"score.{axis.slug}": np.float32(z[axis.slug]) for axis in self._conditioning.axes},
            "timestamp": (steps / self._fps).astype(np.float32),
            "frame_index": steps,
            "episode_index": len(self._episodes),
            "index": self._steps + steps,
            "task_index": self._tasks.setdefault(task, len(self._tasks)),
        }
        table = robot | {key: Column(np.broadcast_to(value, steps.shape)[:, None]) for key, value in numbers.items()}
        table[EXACT] = Column(pack(episode, self._state_width))
        self._check_columns(episode.info, table)
        samples = {key: _some_pixels(episode.frames[camera]) for key, camera in self._cameras.items()}
        found = {key: columns.statistics(column.values) for key, column in table.items()}
        found |= {key: columns.picture_statistics(pixels, len(episode)) for key, pixels in samples.items()}
        frames = {key: episode.frames[camera] for key, camera in self._cameras.items()}
        self._files.add(pa.table({key: column.arrow() for key, column in table.items()}), frames, task, found)
        for key, values in (samples | {key: column.values for key, column in table.items()}).items():
            self._values[key].append(values)
        seen = digest(*(table[key].values for key in sorted([*robot, "timestamp"])))
        self._episodes.append(ExportedEpisode(info=episode.info, has_gripper=episode.gripper is not None, digest=seen))
        self._steps += len(episode)

    def _check_columns(self, info: EpisodeInfo, table: Mapping[str, Column]) -> None:
        features = {key: column.feature() for key, column in table.items()}
        self._features = self._features or features
        if [f["shape"] for f in features.values()] != [f["shape"] for f in self._features.values()]:
            raise UserError(
                f"{info.id} has other state than {self._episodes[0].info.id}, such as no gripper. "
                "Export them apart with --episode."
            )

    def finish(self) -> dict[str, Any]:
        found = {}
        for key, parts in self._values.items():
            measure = columns.picture_statistics if key in self._cameras else columns.statistics
            found[key] = columns.safe_to_divide_by(measure(np.concatenate(parts), self._steps))
        write_json(self._root / "meta/stats.json", columns.as_lists(found))
        self._write_openpi_statistics(found)
        action_space = self._episodes[0].info.action_space
        provenance = Provenance(
            action_space=action_space,
            reward_model=self._conditioning.model,
            axes=tuple(Axis(slug=axis.slug, question=axis.question) for axis in self._conditioning.axes),
            cameras={camera: key for key, camera in reversed(self._cameras.items())},
            episodes=tuple(self._episodes),
        )
        write_json(self._root / PROVENANCE_FILE, provenance.model_dump(mode="json"))
        info = self._files.finish(list(self._tasks)) | {
            "robot_type": "franka" if action_space else None,
            "fps": self._fps,
            "total_episodes": len(self._episodes),
            "total_frames": self._steps,
            "total_tasks": len(self._tasks),
            "chunks_size": CHUNK,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "features": self._files.features | self._features,
        }
        write_json(self._root / "meta/info.json", info)
        return info

    def _write_openpi_statistics(self, found: Mapping[str, columns.Statistics]) -> None:
        inputs = {"state": ("joint_position", "gripper_position"), "actions": ("actions",)}
        if all(key in found for keys in inputs.values() for key in keys):
            joined = {
                name: {s: np.concatenate([found[key][s] for key in keys]) for s in ("mean", "std", "q01", "q99")}
                for name, keys in inputs.items()
            }
            write_json(self._root / "norm_stats.json", {"norm_stats": columns.as_lists(joined)})


def _some_pixels(frames: Sequence[bytes]) -> np.ndarray:
    steps = np.unique(np.linspace(0, len(frames) - 1, 4, dtype=int))
    pictures = [decode_jpeg(frames[step]).resize((16, 16), Image.Resampling.NEAREST) for step in steps]
    return np.concatenate([np.asarray(picture).reshape(-1, 3) for picture in pictures])
