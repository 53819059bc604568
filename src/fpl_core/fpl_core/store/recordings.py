"""Episodes that are still being recorded, and what is saved of them when the recorder dies."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fpl_core.bags.episode_bag import ACTIONS, JOINTS, EpisodeWriter, camera_topic, read_episode
from fpl_core.bags.storage import Bag
from fpl_core.bags.writer import BagWriter
from fpl_core.documents import read_json
from fpl_core.episode import EpisodeInfo
from fpl_core.store.episodes import INFO_FILE, EpisodeStore
from fpl_core.store.files import new_folder, publish_folder, write_json

RECORDING_PREFIX = ".recording-"


class Recording:
    """A hidden folder, locked for as long as its process lives."""

    def __init__(self, episodes: EpisodeStore, info: EpisodeInfo) -> None:
        self.info = info
        self._final = episodes.folder / info.id
        self._folder = episodes.folder / f"{RECORDING_PREFIX}{info.id}"
        self._folder.mkdir(parents=True)
        self._lock = os.open(self._folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        write_json(self._folder / INFO_FILE, info)
        self.writer = EpisodeWriter(self._folder, info)

    def keep(self, **facts: Any) -> EpisodeInfo:
        """Make it an episode of the project, with what is only known at the end."""
        self.writer.close()
        info = self.info.model_copy(update=facts)
        write_json(self._folder / INFO_FILE, info)
        publish_folder(self._folder, self._final)
        os.close(self._lock)
        return info

    def discard(self) -> None:
        shutil.rmtree(self._folder)
        self.abandon()

    def abandon(self) -> None:
        """Leave what reached the disk for `recover_recordings`."""
        self.writer.abandon()
        os.close(self._lock)


def recover_recordings(episodes: EpisodeStore) -> Iterator[EpisodeInfo]:
    """Turn each recording whose process is gone into an episode, up to its last whole message."""
    for folder in sorted(episodes.folder.glob(f"{RECORDING_PREFIX}*")):
        with _if_abandoned(folder) as abandoned:
            if abandoned and (folder / INFO_FILE).exists():
                info = read_json(EpisodeInfo, folder / INFO_FILE)
                saved = None if info.id in episodes else _save_prefix(episodes, folder, info)
                shutil.rmtree(folder)
                if saved:
                    yield saved


@contextmanager
def _if_abandoned(folder: Path) -> Iterator[bool]:
    try:
        lock = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True
    finally:
        os.close(lock)


def _save_prefix(episodes: EpisodeStore, folder: Path, info: EpisodeInfo) -> EpisodeInfo | None:
    topics = [record.topic for record in Bag(folder)]
    # This may be a copy, made by rsync while the recorder was still writing. Under a name of its
    # own it can never replace the whole episode, or a longer part of it, when it is merged back.
    name = f"{info.id}-cut{topics.count(JOINTS)}"
    if name in episodes or not {JOINTS, ACTIONS, *map(camera_topic, info.cameras)} <= set(topics):
        return None
    with new_folder(episodes.folder / name) as draft:
        writer = BagWriter(draft)
        for record in Bag(folder):
            writer.write_serialised(record.topic, record.type, record.time_ns, record.data)
        writer.close()
        facts = {"id": name, "outcome": "unfinished", "flags": ("recovered after the recorder stopped",)}
        info = read_episode(draft, info.model_copy(update=facts)).info
        write_json(draft / INFO_FILE, info)
    return info
