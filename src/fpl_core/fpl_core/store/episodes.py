"""A project's episodes: one immutable folder each."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fpl_core.documents import read_json
from fpl_core.episode_info import NAME_PATTERN, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.store.files import folders_with, new_folder, write_json

if TYPE_CHECKING:
    from fpl_core.episode import Episode
    from fpl_core.judgement import Clip

INFO_FILE = "episode.json"


@dataclass(frozen=True, slots=True)
class EpisodeStore:
    folder: Path

    def ids(self) -> list[str]:
        return folders_with(self.folder, INFO_FILE)

    def __contains__(self, episode_id: str) -> bool:
        return bool(re.fullmatch(NAME_PATTERN, episode_id)) and (self.folder / episode_id / INFO_FILE).exists()

    def info(self, episode_id: str) -> EpisodeInfo:
        if episode_id not in self:
            raise UserError(f'There is no episode "{episode_id}". `fpl episodes` lists them.')
        return self._read(episode_id)

    def _read(self, name: str) -> EpisodeInfo:
        info = read_json(EpisodeInfo, self.folder.joinpath(name, INFO_FILE))
        if info.id != name:  # A copy would count twice in every training.
            raise UserError(f"{self.folder / name} holds episode {info.id}. Give it that name, or move it elsewhere.")
        return info

    def infos(self) -> list[EpisodeInfo]:
        return list(map(self._read, self.ids()))

    def load(self, episode_id: str) -> "Episode":
        from fpl_core.bags.episode_bag import read_episode  # Listing episodes should not pay for it.

        return read_episode(self.folder / episode_id, self.info(episode_id))

    def load_clip(self, clip: "Clip") -> "Episode":
        episode_id, span = clip
        return self.load(episode_id).between(*span) if span else self.load(episode_id)

    def add(self, episode: "Episode") -> None:
        from fpl_core.bags.episode_bag import write_episode

        with new_folder(self.folder / episode.info.id) as draft:
            write_episode(draft, episode)
            write_json(draft / INFO_FILE, episode.info)
