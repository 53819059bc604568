"""One answer to "which of these two is better on this axis?"."""

from datetime import datetime, timezone
from functools import lru_cache
from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, field_validator, model_validator

from fpl_core.axes import MAX_AXIS_CHARS, Axis
from fpl_core.documents import Document, now
from fpl_core.errors import UserError

Winner = Literal["a", "b", "tie", "skip"]
Span = tuple[float, float]
Clip = tuple[str, Span | None]
"""An episode id, and the part of the episode (s) if not all of it."""
Selection = Literal["diverse", "uncertain", "rival", "bridge", "overlap", "check", "live"]
TURNED: dict[Winner, Winner] = {"a": "b", "b": "a", "tie": "tie", "skip": "skip"}
LEAD = {"a": 1, "b": -1, "tie": 0}


@lru_cache(maxsize=4096)
def question_of(wording: str) -> str:
    return Axis.from_wording(wording).question


def _names_something(wording: str) -> str:
    if not wording.replace("_", " ").strip():
        raise ValueError("it is empty")
    try:
        question_of(wording)
    except UserError:
        raise ValueError(f"it is longer than {MAX_AXIS_CHARS} characters") from None
    return wording


def _has_a_zone(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


Wording = Annotated[str, Field(max_length=MAX_AXIS_CHARS), AfterValidator(_names_something)]
Annotator = Annotated[str, Field(min_length=1, max_length=200)]
Moment = Annotated[datetime, AfterValidator(_has_a_zone)]


class Judgement(Document):
    format: Literal[1] = 1
    id: UUID = Field(default_factory=uuid4)
    episode_a: str
    episode_b: str
    span_a: Span | None = None
    span_b: Span | None = None
    axis: Wording
    """Exactly as it was typed."""
    winner: Winner
    annotator: Annotator
    method: Literal["person", "oracle", "model"] = "person"
    created: Moment = Field(default_factory=now)
    selection: Selection | None = None
    """Why the app showed this pair."""
    seconds: NonNegativeFloat | None = None
    """How long the pair had been on screen."""
    revision: NonNegativeInt = 0
    """An edit or an undo is stored under the same id with a higher revision. Nothing is erased."""
    undone: Literal[True] | None = None

    @field_validator("span_a", "span_b")
    @classmethod
    def _runs_forwards(cls, span: Span | None) -> Span | None:
        if span and not 0 <= span[0] < span[1]:
            raise ValueError("a time range needs 0 <= start < end")
        return span

    @model_validator(mode="after")
    def _compares_two(self) -> "Judgement":
        if self.clip_a == self.clip_b:
            raise ValueError(f"{self.episode_a} is compared with itself")
        return self

    @property
    def clip_a(self) -> Clip:
        return self.episode_a, self.span_a

    @property
    def clip_b(self) -> Clip:
        return self.episode_b, self.span_b

    @property
    def pair(self) -> tuple[Clip, Clip]:
        """The same whichever side each clip was shown on."""
        return (self.clip_a, self.clip_b) if self._in_order() else (self.clip_b, self.clip_a)

    @property
    def lead(self) -> int:
        """1 if the first of `pair` won, -1 if the second did, 0 for a tie or a skip."""
        return LEAD.get(self.winner, 0) * (1 if self._in_order() else -1)

    def _in_order(self) -> bool:
        return (self.episode_a, self.span_a or ()) < (self.episode_b, self.span_b or ())

    def supersedes(self, other: "Judgement | None") -> bool:
        """Of two edits made on separate copies, the later one stands."""
        return other is None or (self.revision, self.created, self.winner) > (
            other.revision,
            other.created,
            other.winner,
        )
