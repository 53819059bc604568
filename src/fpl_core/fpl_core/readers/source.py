"""What the readers of every format share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from fpl_core.actions import ActionSpace
from fpl_core.cell.robot import Camera, RobotConfig, load_robot
from fpl_core.episode import MAX_DURATION_S, Episode, EpisodeInfo
from fpl_core.errors import UserError

Span = tuple[float, float]
Facts = dict[str, Any]
MAX_STEPS = 1_000_000
TRAJECTORY_FILE = "trajectory.h5"


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """Each choice is needed only where a recording leaves a doubt."""

    task: str | None = None
    robot: RobotConfig = field(default_factory=lambda: load_robot("droid"))
    """Whose topic and joint names to look for first."""
    cameras: Mapping[str, str] = field(default_factory=dict)
    """A topic, video key or serial number per camera name."""
    joints: str | None = None
    """The arm's joint names with commas between them, or the start that they share."""
    joint_topic: str | None = None
    gripper: str | None = None
    """JOINT, or JOINT=OPEN:CLOSED."""
    gripper_topic: str | None = None
    command_topic: str | None = None
    action_space: ActionSpace | None = None
    """What a LeRobot dataset's eight-number actions mean."""
    spans: Sequence[Span] = ()
    """Seconds from the recording's start; each becomes an episode."""

    def camera(self, name: str) -> Camera:
        """How that camera's frames are cropped and shrunk."""
        default = Camera(longest_side=next(iter(self.robot.cameras.values())).longest_side)
        return self.robot.cameras.get(name, default)


class Source(ABC):
    """One episode's worth of a recording, not yet read."""

    kind: str

    def __init__(self, path: Path, options: ImportOptions, name: str | None = None) -> None:
        self.path, self.options = path, options
        self.origin = self.name = name or path.resolve().name

    @abstractmethod
    def recording(self) -> str:
        """The same for the same contents, whatever the files are called."""

    @abstractmethod
    def topics(self) -> dict[str, Facts]:
        """The streams, as `fpl inspect` shows them."""

    @abstractmethod
    def read(self, info: EpisodeInfo) -> Episode:
        """The part that `info.span` names, with `info` completed."""

    def steps(self) -> int:
        """How many rows it has. A format with many episodes knows that without reading them."""
        return max(facts["count"] for facts in self.topics().values())

    def preview(self, info: EpisodeInfo) -> Episode:
        """As `read`, but a frame need not be decoded until it is looked at."""
        return self.read(info)

    def info(self, default_task: str, span: Span | None = None) -> EpisodeInfo:
        words = re.findall(r"[A-Za-z0-9_]+", self.name[-50:])
        part = [f"{seconds:.3f}".rstrip("0").rstrip(".") for seconds in span or ()]
        return EpisodeInfo.model_validate(
            {
                "id": "-".join([*words, self.recording()[:10], *part]),
                "recording": self.recording(),
                "origin": self.origin,
                "span": span,
                "task": self.task(default_task),
                "source": self.kind,
            }
        )

    def task(self, stated: str) -> str:
        """The user's own words come before any that the recording states."""
        return stated if self.options.task is None else self.options.task


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a library makes of a malformed file into one line that names it."""
    try:
        yield
    except UserError as error:
        if str(path) in str(error):
            raise
        raise UserError(f"{path}: {error}") from None
    except (OSError, ValueError, LookupError, TypeError, RecursionError, av.FFmpegError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise UserError(f"{path} cannot be read ({cause}). Copy it again from where it was made.") from None


def decoded(episode: Episode) -> Episode:
    """Decode every frame now, so that a bad one shows before anything is stored."""
    for frames in episode.frames.values():
        frames[0]  # The first look decodes them all.
    return episode


def within(episode: Episode) -> Episode:
    """The part of a whole episode that its own span names."""
    part = episode.between(*episode.info.span) if episode.info.span else episode
    check_duration(part.info.duration_s, "it")
    return part


def check_duration(seconds: float, what: str) -> None:
    if seconds > MAX_DURATION_S:
        raise UserError(
            f"{what} spans {seconds:.0f} s, above the limit of {MAX_DURATION_S:.0f} s for an episode. "
            "Cut it with --range START:END."
        )


def finite(values: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0][0]
        raise UserError(f"{name} is not a number in row {row}. Mend the recording, or leave it out.")
    return values


def digest(*parts: bytes | np.ndarray) -> str:
    return sha256(b"".join(part if isinstance(part, bytes) else part.tobytes() for part in parts)).hexdigest()


def picture_facts(picture: Image.Image) -> Facts:
    mean = np.asarray(picture).mean(axis=(0, 1))
    return {"width": picture.width, "height": picture.height, "mean_rgb": mean.round(4).tolist()}


def position_facts(names: Sequence[str], values: Any) -> Facts:
    pairs = zip(names, map(float, values), strict=False)
    return {"first_positions": {name: value if np.isfinite(value) else None for name, value in pairs}}
