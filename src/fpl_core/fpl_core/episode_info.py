"""What is known of an episode without opening its bag. Listing episodes needs this alone, and not NumPy."""

from datetime import datetime
from hashlib import sha256
from typing import Literal

from pydantic import Field

from fpl_core.action_spaces import ActionSpace
from fpl_core.documents import Document, now

NAME_PATTERN = r"^\w[\w.-]{0,99}$"
HELD_OUT_SHARE = 0.2


class EpisodeInfo(Document):
    """The contents of `episode.json`."""

    format: Literal[1] = 1
    id: str = Field(pattern=NAME_PATTERN)
    task: str
    source: Literal["sim", "rollout", "teleop", "bag", "video", "lerobot", "droid", "fpl", "arrays"]
    recording: str
    """Identifies the recording that this episode is all or part of."""
    origin: str = ""
    """The imported file's name."""
    span: tuple[float, float] | None = None
    """The part of the recording (s from its start), if not all of it."""
    clock: str | None = None
    """Which of a bag's clocks the steps are on."""
    created: datetime = Field(default_factory=now)
    steps: int = 0
    duration_s: float = 0.0
    cameras: tuple[str, ...] = ()
    joint_names: tuple[str, ...] = ()
    state_names: tuple[str, ...] = ()
    action_space: ActionSpace | None = None
    simulated: bool = False
    policy: str | None = None
    targets: dict[str, float] = {}
    outcome: str | None = None
    interventions: dict[str, int] = {}
    """In how many ticks the executor changed or lacked an action, by reason."""
    flags: tuple[str, ...] = ()
    """What a person should know before trusting the episode, such as gaps."""
    truth: dict[str, float] | None = None
    """The simulator's own value per axis. Only the oracle judge and evaluations read it."""

    @property
    def held_out(self) -> bool:
        """Whether reward training leaves this episode alone. Parts of one recording agree, in every round."""
        return int.from_bytes(sha256(self.recording.encode()).digest()[:4], "big") < HELD_OUT_SHARE * 2**32
