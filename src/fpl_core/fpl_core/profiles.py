"""What a policy is asked for: a target on any subset of its axes."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from fpl_core.axes import Axis, AxisScale
from fpl_core.errors import UserError, choices

Target = float | str
"""A z-score, a quantile such as "p90", or "any"."""
RewardProfile = Mapping[str, float]
"""A z-score, or a weight, per axis slug. An axis that is absent is left open."""

ANY = "any"
EXTRAPOLATION = 1.0
"""How far (in standard deviations) beyond the training episodes a target may lie."""
DEFAULT = "default"
MAX_GUIDANCE = 5.0
MAX_WEIGHT = 5.0


class PolicyAxis(Axis):
    """An axis as a policy knows it. This freezes what a target of 1.5 means."""

    scale: AxisScale
    percentiles: tuple[float, ...] = Field(min_length=101, max_length=101)
    """The training episodes' z-scores, from the lowest to the highest."""
    graded: bool = False
    """It is a matter of degree, such as speed, and not a choice, such as a bowl."""
    weighted: bool = False
    """Its target is a weight in a mixture of the axes, and not a score to reach."""

    @property
    def _limits(self) -> tuple[float, float]:
        if self.weighted:
            return -MAX_WEIGHT, MAX_WEIGHT
        return self.percentiles[0] - EXTRAPOLATION, self.percentiles[-1] + EXTRAPOLATION

    @property
    def accepted(self) -> str:
        low, high = self._limits
        span = f"from {math.ceil(low * 10) / 10} to {math.floor(high * 10) / 10}"
        return f"a weight {span}, or any" if self.weighted else f"a z-score {span}, a quantile from p0 to p100, or any"

    def resolve(self, target: object) -> float | None:
        """The number that `target` stands for, or None for "any"."""
        text = str(target).strip().lower()
        if text == ANY:
            return None
        if not self.weighted and (quantile := re.fullmatch(r"p(\d+(\.\d+)?)", text)) and float(quantile[1]) <= 100:
            return float(np.interp(float(quantile[1]), range(101), self.percentiles))
        try:
            z = float(text)
        except ValueError:
            z = math.nan
        low, high = self._limits
        if not low <= z <= high:
            raise UserError(f"target.{self.slug} cannot be {target}. Give {self.accepted}.")
        return z


def resolve_profile(policy: str, axes: Sequence[PolicyAxis], targets: Mapping[str, object]) -> dict[str, float]:
    """Check targets as a person wrote them against a policy's axes, and turn them into z-scores."""
    known = {name: axis for axis in axes for name in (axis.question, axis.slug)}
    profile = {}
    for name, target in targets.items():
        if name not in known:
            slugs = [axis.slug for axis in axes]
            raise UserError(f'Policy {policy} has no axis "{name}". ' + choices(name, slugs))
        if (z := known[name].resolve(target)) is not None:
            profile[known[name].slug] = z
    return profile


def resolve_guidance(guidance: object) -> float | None:
    """A guidance weight as a person wrote it. None stands for the policy's own."""
    text = str(guidance).strip().lower()
    if guidance is None or text == DEFAULT:
        return None
    if not (re.fullmatch(r"\d*\.?\d+", text) and float(text) <= MAX_GUIDANCE):
        raise UserError(f"guidance cannot be {guidance}. Give 0 to {MAX_GUIDANCE:.0f} (1 adds nothing), or {DEFAULT}.")
    return float(text)
