"""The targets that a policy is being asked for, as people set them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fpl_core.errors import UserError, choices
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import RewardProfile, resolve_guidance, resolve_profile
from fpl_core.project import Project

TARGET_PREFIX = "target."
PROFILE = "profile"
GUIDANCE = "guidance"


@dataclass(frozen=True, slots=True)
class Steering:
    profile: str = ""
    """The named profile in force; empty once any target differs from it."""
    targets: Mapping[str, object] = field(default_factory=dict)
    guidance: float | None = None
    """None for the policy's own."""

    @classmethod
    def of(cls, project: Project, profile: str, targets: Mapping[str, object]) -> "Steering":
        """A named profile, if any, with some targets changed."""
        return cls().changed(project, {PROFILE: profile, **{TARGET_PREFIX + a: value for a, value in targets.items()}})

    def changed(self, project: Project, parameters: Mapping[str, Any]) -> "Steering":
        """After setting any of `profile` (which replaces every target), `target.AXIS` and `guidance`."""
        named = {n.removeprefix(TARGET_PREFIX): value for n, value in parameters.items() if n.startswith(TARGET_PREFIX)}
        known = [PROFILE, GUIDANCE, "target.AXIS"]
        if unknown := next((n for n in parameters if n not in known and not n.startswith(TARGET_PREFIX)), None):
            raise UserError(f'There is no parameter "{unknown}". ' + choices(unknown, known))
        guidance = resolve_guidance(parameters[GUIDANCE]) if GUIDANCE in parameters else self.guidance
        profile, targets = self.profile, self.targets
        if PROFILE in parameters:
            profile = str(parameters[PROFILE])
            # fpl.yaml is read again, so that a profile added to it needs no restart.
            targets = Project.open(project.root).profile(profile) if profile else {}
        return Steering("" if named else profile, {**targets, **named}, guidance)

    def resolve(self, spec: PolicySpec) -> RewardProfile:
        return resolve_profile(spec.name, spec.axes, self.targets)
