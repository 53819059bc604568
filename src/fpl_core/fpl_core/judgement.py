"""One answer to "which of these two is better on this axis?"."""

from datetime import datetime, timezone
from typing import Literal
from uuid import UUID, uuid4

from pydantic import Field, field_validator, model_validator

from fpl_core.axes import MAX_AXIS_CHARS
from fpl_core.documents import Document, now

Winner = Literal["a", "b", "tie", "skip"]
Span = tuple[float, float]
Clip = tuple[str, Span | None]
"""An episode id, and the part of the episode (s) if not all of it."""


class Judgement(Document):
    format: Literal[1] = 1
    id: UUID = Field(default_factory=uuid4)
    episode_a: str
    episode_b: str
    span_a: Span | None = None
    span_b: Span | None = None
    axis: str = Field(max_length=MAX_AXIS_CHARS)
    """Exactly as it was typed."""
    winner: Winner
    annotator: str = Field(min_length=1, max_length=200)
    method: Literal["person", "oracle", "model"] = "person"
    created: datetime = Field(default_factory=now)

    @field_validator("axis")
    @classmethod
    def _names_something(cls, axis: str) -> str:
        if not axis.replace("_", " ").strip():
            raise ValueError("it is empty")
        return axis

    @field_validator("created")
    @classmethod
    def _has_a_zone(cls, created: datetime) -> datetime:
        return created if created.tzinfo else created.replace(tzinfo=timezone.utc)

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
