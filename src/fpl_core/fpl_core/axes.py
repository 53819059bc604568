"""Axes and the scores along them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from pydantic import PositiveFloat

from fpl_core.documents import Document
from fpl_core.errors import UserError

MAX_AXIS_CHARS = 200


class Axis(Document):
    """A name fit for a ROS parameter, and the words that the reward model reads. Higher is better."""

    slug: str
    question: str

    @classmethod
    def from_wording(cls, wording: str) -> "Axis":
        """Wordings that differ only in case, spacing or underscores name the same axis."""
        question = " ".join(unicodedata.normalize("NFKC", wording).casefold().replace("_", " ").split())
        if not 0 < len(question) <= MAX_AXIS_CHARS:
            raise UserError(f"An axis needs 1 to {MAX_AXIS_CHARS} characters; got {len(question)}.")
        slug = "_".join(re.findall(r"[a-z0-9]+", question))
        if slug.replace("_", " ") != question:
            # Dropped characters may be all that tells two axes apart ("force < 5", "force > 5").
            slug = f"{slug or 'axis'}_{sha256(question.encode()).hexdigest()[:4]}"
        return cls(slug=slug, question=question)


class AxisScale(Document):
    """Where one axis's raw scores lay, for one reward model on one set of episodes."""

    mean: float
    std: PositiveFloat

    @classmethod
    def of(cls, raw: np.ndarray) -> "AxisScale":
        return cls(mean=float(np.mean(raw)), std=float(np.std(raw)) or 1.0)

    def z(self, raw: float) -> float:
        return (raw - self.mean) / self.std


@dataclass(frozen=True, slots=True)
class Trace:
    """Per-step scores, and the times (s) of the steps that were scored."""

    times: np.ndarray
    values: np.ndarray
    uncertainty: float = math.nan
    """Of the total's z-score, where the model gives one."""

    @property
    def total(self) -> float:
        return float(self.values.sum(dtype=np.float64))


@dataclass(frozen=True, slots=True)
class AxisScore:
    episode: str
    axis: str
    model: str
    z: float
    trace: Trace
    uncertainty: float = math.nan
    """Of `z`, where the model gives one."""

    @property
    def raw(self) -> float:
        return self.trace.total

    def to_json(self) -> dict[str, object]:
        return {
            "episode": self.episode,
            "axis": self.axis,
            "model": self.model,
            "raw": self.raw,
            "z": self.z,
            "uncertainty": None if math.isnan(self.uncertainty) else self.uncertainty,
            "trace": self.trace.values.tolist(),
            "times": self.trace.times.tolist(),
        }
