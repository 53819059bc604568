"""Recording a policy's simulated rollouts into a project, without ROS."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.project import Project
from fpl_sim.evaluate import roll_out
from fpl_sim.tape import Tape
from fpl_sim.workers import in_worlds
from fpl_sim.world import World


@dataclass
class _Practice:
    project: Project
    load_policy: Callable[[], Policy]
    policy: Policy | None = None

    def __call__(self, world: World, job: tuple[str, RewardProfile]) -> None:
        name, profile = job
        policy = self.policy = self.policy or self.load_policy()
        rng, tape = np.random.default_rng(zlib.crc32(name.encode())), Tape(world)
        policy.reset(int(rng.integers(2**31)))
        verdict = roll_out(world, policy, profile, rng, tape=tape)
        self.project.episodes.add(tape.episode(name, verdict, policy=policy.spec.name, targets=profile))


def practise(project: Project, load_policy: Callable[[], Policy], episodes: Mapping[str, RewardProfile]) -> None:
    """Add a rollout under each name that the project lacks. The name decides the layout."""
    missing = [(name, profile) for name, profile in episodes.items() if name not in project.episodes]
    in_worlds(project.robot("sim"), _Practice(project, load_policy), missing, "Rolling out")
