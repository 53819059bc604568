"""The files of a LeRobot dataset, in each of its two layouts."""

import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import av
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageOps

from fpl_core.export.columns import Statistics, as_lists
from fpl_core.pictures.images import decode_jpeg, encode_jpeg

CHUNK = 1000
Size = tuple[int, int]
"""Width and height."""


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1, allow_nan=False) + "\n")


def _write_table(path: Path, table: pa.Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)
    try:
        _check(path, pq.read_metadata(path).num_rows, len(table))
    except pa.ArrowInvalid:
        raise OSError(f"{path.name} cannot be read back after writing. Check the disk.") from None


def _check(path: Path, found: int, written: int) -> None:
    if found != written:
        raise OSError(f"{path.name} holds {found} of the {written} steps that were written. Check the disk.")


def _fitted(jpeg: bytes, size: Size) -> Image.Image:
    picture = decode_jpeg(jpeg)
    return picture if picture.size == size else ImageOps.pad(picture, size, Image.Resampling.BILINEAR)


def _picture_feature(kind: str, size: Size) -> dict[str, Any]:
    return {"dtype": kind, "shape": [size[1], size[0], 3], "names": ["height", "width", "channel"]}


class Version2:
    """A table per episode with the pictures in it. They stay the episode's own JPEGs."""

    def __init__(self, root: Path, fps: int, sizes: Mapping[str, Size]) -> None:
        self._root, self._sizes = root, sizes
        self._data_path = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
        self._episodes: list[dict[str, Any]] = []
        self._statistics: list[dict[str, Any]] = []
        self.features = {key: _picture_feature("image", size) for key, size in sizes.items()}

    def add(
        self, table: pa.Table, frames: Mapping[str, Sequence[bytes]], task: str, found: Mapping[str, Statistics]
    ) -> None:
        index = len(self._episodes)
        cell = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
        for key, jpegs in frames.items():
            cells = [{"bytes": self._sized(jpeg, self._sizes[key]), "path": None} for jpeg in jpegs]
            table = table.append_column(key, pa.array(cells, cell))
        # Only with this note does the datasets library decode the pictures.
        note = {"info": {"features": {key: {"_type": "Image"} for key in frames}}}
        path = self._root / self._data_path.format(episode_chunk=index // CHUNK, episode_index=index)
        _write_table(path, table.replace_schema_metadata({"huggingface": json.dumps(note)}))
        self._episodes.append({"episode_index": index, "tasks": [task], "length": len(table)})
        # LeRobot refuses the dataset if a key with "image" in it has no picture's statistics, as an axis's may.
        kept = {key: each for key, each in found.items() if key in frames or "image" not in key}
        self._statistics.append({"episode_index": index, "stats": as_lists(kept)})

    @staticmethod
    def _sized(jpeg: bytes, size: Size) -> bytes:
        picture = Image.open(io.BytesIO(jpeg))
        return jpeg if (picture.size, picture.mode) == (size, "RGB") else encode_jpeg(_fitted(jpeg, size), max(size))

    def finish(self, tasks: Sequence[str]) -> dict[str, Any]:
        """Write the listings, and give this layout's part of `info.json`."""
        numbered = [{"task_index": index, "task": task} for index, task in enumerate(tasks)]
        for name, rows in (("tasks", numbered), ("episodes", self._episodes), ("episodes_stats", self._statistics)):
            (self._root / "meta" / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return {
            "codebase_version": "v2.1",
            "total_videos": 0,
            "total_chunks": -(-len(self._episodes) // CHUNK),
            "data_path": self._data_path,
            "video_path": None,
        }


class Version3:
    """A table and an H.264 video per camera for each episode."""

    def __init__(self, root: Path, fps: int, sizes: Mapping[str, Size]) -> None:
        self._root, self._fps = root, fps
        self._sizes = {key: (width + width % 2, height + height % 2) for key, (width, height) in sizes.items()}
        self._data_path = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        self._video_path = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        self._episodes: list[dict[str, Any]] = []
        self.features = {key: self._video_feature(size) for key, size in self._sizes.items()}

    def _video_feature(self, size: Size) -> dict[str, Any]:
        facts = {"height": size[1], "width": size[0], "codec": "h264", "pix_fmt": "yuv420p", "fps": self._fps}
        facts |= {"channels": 3, "is_depth_map": False}
        info = {f"video.{name}": value for name, value in facts.items()}
        return _picture_feature("video", size) | {"info": info | {"has_audio": False}}

    def add(
        self, table: pa.Table, frames: Mapping[str, Sequence[bytes]], task: str, found: Mapping[str, Statistics]
    ) -> None:
        index, first = len(self._episodes), self._episodes[-1]["dataset_to_index"] if self._episodes else 0
        place = {"chunk_index": index // CHUNK, "file_index": index % CHUNK}
        _write_table(self._root / self._data_path.format(**place), table)
        row = {"episode_index": index, "tasks": [task], "length": len(table)}
        row |= {"dataset_from_index": first, "dataset_to_index": first + len(table)}
        groups: dict[str, Mapping[str, Any]] = {"data": place, "meta/episodes": dict.fromkeys(place, 0)}
        for key, jpegs in frames.items():
            self._write_video(self._root / self._video_path.format(video_key=key, **place), jpegs, self._sizes[key])
            groups[f"videos/{key}"] = {**place, "from_timestamp": 0.0, "to_timestamp": len(table) / self._fps}
        groups |= {f"stats/{key}": each for key, each in as_lists(found).items()}
        self._episodes.append(row | {f"{group}/{k}": v for group, each in groups.items() for k, v in each.items()})

    def _write_video(self, path: Path, jpegs: Sequence[bytes], size: Size) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path.resolve()), "w") as container:
            # Training seeks to single frames, so every other one is a key frame.
            options = {"preset": "veryfast", "crf": "18", "g": "2", "bf": "0"}
            stream = container.add_stream("libx264", rate=self._fps, options=options)
            stream.codec_context.width, stream.codec_context.height = size
            for jpeg in jpegs:
                container.mux(stream.encode(av.VideoFrame.from_image(_fitted(jpeg, size))))
            container.mux(stream.encode())
        with av.open(str(path.resolve())) as written:
            _check(path, written.streams.video[0].frames, len(jpegs))

    def finish(self, tasks: Sequence[str]) -> dict[str, Any]:
        # LeRobot reads this table with pandas, and wants the text as its index.
        columns = [("task_index", "int64", "int64"), ("task", "unicode", "object")]
        described = [
            {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": held_as, "metadata": None}
            for name, kind, held_as in columns
        ]
        note = {"pandas": json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": described})}
        table = pa.table({"task_index": list(range(len(tasks))), "task": list(tasks)}, metadata=note)
        _write_table(self._root / "meta/tasks.parquet", table)
        _write_table(self._root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(self._episodes))
        return {
            "codebase_version": "v3.0",
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "data_path": self._data_path,
            "video_path": self._video_path if self._sizes else None,
        }
