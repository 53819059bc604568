"""A project: the folder that holds a lab's episodes, judgements and models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import yaml
from pydantic import Field

from fpl_core.cell.objects import Places
from fpl_core.documents import Document, parse, read_yaml
from fpl_core.errors import UserError, choices
from fpl_core.progress import note
from fpl_core.store.episodes import EpisodeStore
from fpl_core.store.files import write_whole

if TYPE_CHECKING:  # Each loads when it is first used, so that listing episodes starts quickly.
    from fpl_core.cell.robot import RobotConfig
    from fpl_core.profiles import Target
    from fpl_core.store.judgements import JudgementStore
    from fpl_core.store.models import ModelStore

SETTINGS_FILE = "fpl.yaml"
_ADVICE = """
# profiles: named targets for `ros2 param set /fpl_policy profile NAME`, such as
#   careful: {speed: p20, care: 1.5}
# robots: changes to the shipped robot configs, such as
#   droid: {arm: {address: 172.16.0.2}, envelope: {action_scale: 0.25}}
# objects: where things stand in the base frame (m), for rewards from demonstrations, such as
#   laptop: [0.55, 0.1, 0.02]
"""


class Settings(Document):
    """The contents of `fpl.yaml`. Only people edit it."""

    format: Literal[1] = 1
    task: str = Field("", max_length=1000, coerce_numbers_to_str=True)
    profiles: dict[str, dict[str, float | str]] = {}
    robots: dict[str, dict[str, Any]] = {}
    objects: Places = {}


@dataclass(frozen=True, slots=True)
class Project:
    root: Path
    settings: Settings

    @classmethod
    def create(cls, root: Path, task: str = "", profiles: Mapping[str, Mapping[str, "Target"]] = {}) -> "Project":
        if (root / SETTINGS_FILE).exists():
            raise UserError(f"{root} is a project already. Choose a new folder.")
        settings = parse(Settings, {"task": task, "profiles": profiles}, "The new project")
        root.mkdir(parents=True, exist_ok=True)
        text = yaml.safe_dump(settings.model_dump(), sort_keys=False, allow_unicode=True)
        write_whole(root / SETTINGS_FILE, (text + _ADVICE).encode())
        return cls.open(root)

    @classmethod
    def open(cls, root: Path | str = ".") -> "Project":
        """Read the settings, and recover any recording that was cut off."""
        root = Path(root).expanduser().resolve()
        path = root / SETTINGS_FILE
        if not path.is_file():
            raise UserError(f"{root} has no {SETTINGS_FILE}. Run `fpl init` there, or name another project.")
        written = {key: value for key, value in read_yaml(path).items() if value is not None}
        project = cls(root, parse(Settings, written, path))
        for name in project.settings.robots:
            project.robot(name)
        project._recover()
        return project

    def _recover(self) -> None:
        if not any(self.episodes.folder.glob(".recording-*")):
            return
        from fpl_core.store.recordings import recover_recordings

        try:
            for info in recover_recordings(self.episodes):
                note(f"Recovered {info.duration_s:.1f} s of a recording that was cut off, as {info.id}.")
        except OSError as error:
            note(f"A recording that was cut off is kept, but cannot be recovered yet: {error.strerror}.")

    @property
    def episodes(self) -> EpisodeStore:
        return EpisodeStore(self.root / "episodes")

    @property
    def judgements(self) -> "JudgementStore":
        from fpl_core.store.judgements import JudgementStore

        return JudgementStore(self.root / "judgements")

    @property
    def models(self) -> "ModelStore":
        from fpl_core.store.models import ModelStore

        return ModelStore(self.root / "models")

    @property
    def cache(self) -> Path:
        """Derived data, safe to delete."""
        (self.root / "cache").mkdir(exist_ok=True)
        return self.root / "cache"

    def robot(self, name: str) -> "RobotConfig":
        from fpl_core.cell.robot import load_robot

        return load_robot(name, self.settings.robots)

    def profile(self, name: str) -> Mapping[str, "Target"]:
        if name not in self.settings.profiles:
            raise UserError(f'{SETTINGS_FILE} has no profile "{name}". ' + choices(name, self.settings.profiles))
        return self.settings.profiles[name]
