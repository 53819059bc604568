"""A project's episodes as one backbone encodes them, kept on disk so that each is decoded and seen once."""

import os
import secrets
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import safetensors
import safetensors.numpy

from fpl_core.errors import UserError
from fpl_core.judgement import Clip
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_learn.prefetch import prefetched
from fpl_learn.processes import my_share, wait_for_all
from fpl_reward.backbone import Encoded, RewardModel

FOLDER = "features-1"
LIMIT_VARIABLE, LIMIT_GB = "FPL_FEATURE_CACHE_GB", 32.0
MEMORY_BYTES = 2**30
DECODERS = 2
ARRAYS = ("times", "vision", "state")


class FeatureCache:
    """The folder holds at most its limit, and half of the room on its disk. What was used longest ago goes first."""

    def __init__(self, project: Project, backbone: RewardModel) -> None:
        self._project, self._backbone, self._encoding = project, backbone, backbone.encoding()
        self._folder = project.cache / FOLDER
        try:
            self._limit = int(float(os.environ.get(LIMIT_VARIABLE, LIMIT_GB)) * 1e9)
        except (ValueError, OverflowError):
            raise UserError(f"{LIMIT_VARIABLE} must be a number of gigabytes, or 0 for no cache.") from None
        self._room, self._writing = 0, threading.Lock()

    def encoded(self, clips: Sequence[Clip]) -> Iterator[Encoded]:
        """In order. Threads read and decode the next clips while the vision tower works on this one."""
        ahead = 2 * DECODERS if len(clips) > 1 else 0
        for path, found, seen in prefetched(self._fetch, clips, ahead, DECODERS):
            if not seen:
                found = self._backbone.see(found)
                self._store(path, found)
            yield found

    def _fetch(self, clip: Clip) -> tuple[Path, Encoded, bool]:
        info = self._project.episodes.info(clip[0])
        key = self._encoding, clip, info.recording, info.created.isoformat()  # A deleted episode's id can come back.
        path = self._folder / f"{sha256(repr(key).encode()).hexdigest()[:32]}.safetensors"
        with suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(path, "np") as file:
            times, vision, state = map(file.get_tensor, ARRAYS)
            os.utime(path)
            cameras = tuple(camera for camera in self._backbone.config.cameras if camera in info.cameras)
            return path, Encoded(times, cameras, vision, state, info.task), True
        return path, self._backbone.prepare(self._project.episodes.load_clip(clip)), False

    def _store(self, path: Path, encoded: Encoded) -> None:
        data = safetensors.numpy.save({name: getattr(encoded, name) for name in ARRAYS})
        draft = path.with_name(f".{secrets.token_hex(8)}")
        with self._writing, suppress(OSError):  # A cache that cannot be written only costs time.
            self._folder.mkdir(parents=True, exist_ok=True)  # It may be deleted at any time.
            if len(data) > self._room:
                self._room = self._make_room(len(data))
            if len(data) <= self._room:
                self._room -= len(data)
                draft.write_bytes(data)
                draft.replace(path)

    def _make_room(self, needed: int) -> int:
        """The bytes that may be written before looking again. Other processes may be writing too."""
        files = sorted(
            (entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in os.scandir(self._folder)
        )
        used = sum(size for _, size, _ in files)
        limit = min(self._limit, (shutil.disk_usage(self._folder).free + used) // 2)
        if needed > limit:
            return 0
        allowance = max(needed, limit // 50)
        for _, size, path in files:
            if used + allowance <= limit:
                break
            Path(path).unlink(missing_ok=True)
            used -= size
        return allowance


class EncodedClips(Mapping[Clip, Encoded]):
    """Random access for training. The first gigabyte stays in memory, and the rest comes from the cache."""

    def __init__(self, cache: FeatureCache, clips: Iterable[Clip]) -> None:
        self._cache, self._clips = cache, dict.fromkeys(clips)
        self._kept: dict[Clip, Encoded] = {}
        self._bytes = 0

    def fetch(self, clips: Sequence[Clip]) -> Iterator[Encoded]:
        """Faster than one at a time."""
        kept = {clip: self._kept[clip] for clip in clips if clip in self._kept}
        fresh = self._cache.encoded([clip for clip in clips if clip not in kept])
        for clip in clips:
            encoded = kept.get(clip) or next(fresh)
            if clip not in self._kept and self._bytes < MEMORY_BYTES:
                self._kept[clip] = encoded
                self._bytes += encoded.vision.nbytes + encoded.state.nbytes
            yield encoded

    def read_all(self) -> None:
        """Fill the cache before training. Under torchrun, each process reads its share and waits for the others."""
        mine = my_share(list(self))
        for _ in track(self.fetch(mine), "Reading episodes", len(mine)):
            pass
        wait_for_all()

    def __getitem__(self, clip: Clip) -> Encoded:
        return self._kept.get(clip) or next(self.fetch([clip]))

    def __iter__(self) -> Iterator[Clip]:
        return iter(self._clips)

    def __len__(self) -> int:
        return len(self._clips)
