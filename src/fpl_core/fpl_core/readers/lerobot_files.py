"""Where a LeRobot dataset, of version 2 or 3, keeps each episode's rows and videos."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fpl_core.documents import read_json
from fpl_core.errors import UserError
from fpl_core.export.provenance import PROVENANCE_FILE, Provenance

MAX_TABLE_BYTES = 4 * 2**30
_FIELD = re.compile(r"\{(\w+)(?::(0?\dd))?\}")


class Dataset:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._info = json.loads((root / "meta/info.json").read_bytes())
        self.version, self.fps = str(self._info["codebase_version"]), float(self._info["fps"])
        self.features: dict[str, dict[str, Any]] = dict(self._info["features"])
        self._latest: tuple[Path, pa.Table] | None = None
        if not 0.1 <= self.fps <= 1000:
            raise UserError(f"its rate of {self.fps} frames a second cannot be right. Mend meta/info.json.")
        if self.version.startswith("v2."):
            self.episodes = self._lines("episodes")
        elif self.version.startswith("v3."):
            files = sorted(root.glob("meta/episodes/*/*.parquet"))
            self.episodes = [row for file in files for row in _table(file, without="stats/").to_pylist()]
        else:
            raise UserError(f"it is a LeRobot {self.version} dataset, and v2 and v3 can be read. Convert it.")
        if not self.episodes:
            raise UserError("it lists no episodes. Call finalize() on the dataset that wrote it.")

    @cached_property
    def provenance(self) -> Provenance | None:
        return read_json(Provenance, self.root / PROVENANCE_FILE) if (self.root / PROVENANCE_FILE).exists() else None

    def cameras(self) -> list[str]:
        pictures = [key for key, feature in self.features.items() if feature["dtype"] in ("image", "video")]
        return [key for key in pictures if "depth" not in key]

    def names(self, key: str, width: int) -> list[str]:
        names = self.features.get(key, {}).get("names") or []
        names = [name for group in names.values() for name in group] if isinstance(names, dict) else names
        unique = list(dict.fromkeys(map(str, names)))
        return unique if len(unique) == width else [f"{key.rpartition('.')[2]}_{index}" for index in range(width)]

    def rows(self, episode: dict[str, Any]) -> pa.Table:
        path = self._path("data_path", episode, "data")
        if self._latest is None or self._latest[0] != path:  # In version 3, many episodes share a file.
            self._latest = path, _table(path)
        table = self._latest[1]
        rows = table.filter(pc.field("episode_index") == episode["episode_index"]).sort_by("frame_index")
        if not 0 < len(rows) == episode["length"]:
            raise UserError(
                f"{path} has {len(rows)} rows of episode {episode['episode_index']}, not {episode['length']}."
            )
        return rows

    def video(self, episode: dict[str, Any], key: str) -> tuple[Path, float]:
        """The file, and where in it (s) the episode starts."""
        path = self._path("video_path", episode, f"videos/{key}", video_key=key)
        return path, float(episode.get(f"videos/{key}/from_timestamp", 0.0))

    def _path(self, template: str, episode: dict[str, Any], group: str, **fields: Any) -> Path:
        index = episode["episode_index"]
        fields |= {"episode_index": index, "episode_chunk": index // (self._info.get("chunks_size") or 1000)}
        fields |= {name: episode.get(f"{group}/{name}") for name in ("chunk_index", "file_index")}
        path = Path(_FIELD.sub(lambda field: format(fields[field[1]], field[2] or ""), self._info[template]))
        if path.is_absolute() or ".." in path.parts:
            raise UserError(f"its {template} leads out of the dataset, to {path}. Mend meta/info.json.")
        return self.root / path

    def _lines(self, name: str) -> list[dict[str, Any]]:
        lines = (self.root / "meta" / f"{name}.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines if line.strip()]


def _table(path: Path, without: str | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        if size > MAX_TABLE_BYTES:
            raise UserError(f"{path} unpacks to {size >> 30} GiB, above the limit of {MAX_TABLE_BYTES >> 30} GiB.")
        return file.read([name for name in file.schema_arrow.names if not without or not name.startswith(without)])
