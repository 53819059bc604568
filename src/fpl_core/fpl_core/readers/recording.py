"""Telling what kind of recording a path is, and bringing it into a project."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fpl_core.bags.episode_bag import read_episode
from fpl_core.bags.storage import storage_files
from fpl_core.documents import read_json
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_core.readers.bag import read_bag
from fpl_core.readers.video import VIDEO_SUFFIXES, read_video
from fpl_core.store.episodes import INFO_FILE
from fpl_core.store.models import file_hash


@dataclass(frozen=True, slots=True)
class ImportOptions:
    task: str | None = None
    robot: str = "droid"
    """Whose topic and joint names to look for first."""
    cameras: Mapping[str, str] = field(default_factory=dict)
    """A topic per camera name, where the bag leaves a doubt."""


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def find_recordings(path: Path) -> Iterator[Path]:
    """`path` itself, or the bags and videos at any depth in it."""
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    files = storage_files(path)
    # The parts of one bag are NAME_0, NAME_1 and so on; files with other names are separate recordings.
    is_one_bag = len({re.sub(r"_\d+$", "", file.stem) for file in files}) == 1
    if not path.is_dir() or (is_one_bag and (len(files) > 1 or (path / "metadata.yaml").exists())):
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.is_dir() and not child.is_symlink() and not child.name.startswith("."):
            yield from find_recordings(child)
        elif child in files or _is_video(child):
            yield child


def _files(path: Path) -> list[Path]:
    if files := [path] if _is_video(path) else storage_files(path):
        return files
    raise UserError(f"{path} is neither a ROS 2 bag (.mcap, .db3) nor a video ({', '.join(VIDEO_SUFFIXES)}).")


def read_recording(path: Path, project: Project, options: ImportOptions | None = None) -> Episode:
    if (path / INFO_FILE).exists():
        return read_episode(path, read_json(EpisodeInfo, path / INFO_FILE))
    return _read(path, project, options or ImportOptions(), file_hash(*_files(path)))


def find_episode(project: Project, name: str) -> Episode:
    """The project's episode with this id, or else the recording at this path."""
    if name in project.episodes:
        return project.episodes.load(name)
    if not name or not Path(name).expanduser().exists():
        raise UserError(f'"{name}" is neither an episode (`fpl episodes` lists them) nor a file or folder.')
    return read_recording(Path(name).expanduser(), project)


def _read(path: Path, project: Project, options: ImportOptions, content: str) -> Episode:
    name = path.resolve().name if path.is_dir() else path.stem
    info = EpisodeInfo(
        id="-".join([*re.findall(r"[A-Za-z0-9_]+", name[:60]), content[:10]]),
        recording=content,
        origin=path.resolve().name,
        task=project.settings.task if options.task is None else options.task,
        source="video" if _is_video(path) else "bag",
    )
    if _is_video(path):
        return read_video(path, info)
    return read_bag(path, info, project.robot(options.robot), options.cameras)


class Importer:
    """Adds recordings to a project, each once, whatever it is called."""

    def __init__(self, project: Project, options: ImportOptions) -> None:
        self._project, self._options = project, options
        self._known = {info.recording: info for info in project.episodes.infos()}

    def add(self, path: Path) -> tuple[EpisodeInfo, bool]:
        """The episode, and whether it is new."""
        native = (path / INFO_FILE).exists()
        content = read_json(EpisodeInfo, path / INFO_FILE).recording if native else file_hash(*_files(path))
        if content in self._known:
            return self._known[content], False
        project = self._project
        episode = read_recording(path, project) if native else _read(path, project, self._options, content)
        project.episodes.add(episode)
        self._known[content] = episode.info
        return episode.info, True
