"""Recording a policy's simulated rollouts into a project, without ROS."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from fpl_core.actions import ARM_JOINTS, closes_gripper
from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.project import Project
from fpl_sim.evaluate import roll_out
from fpl_sim.tape import Tape
from fpl_sim.workers import in_worlds
from fpl_sim.world import World


class _TapedWorld(World):
    tape: Tape

    def reset(self, rng: np.random.Generator) -> None:
        super().reset(rng)
        self.tape = Tape(self)

    def step(self, action: np.ndarray) -> None:
        self.tape.note(np.append(action[:ARM_JOINTS].clip(-1, 1), closes_gripper(action)))
        super().step(action)


@dataclass
class _Practice:
    project: Project
    load_policy: Callable[[], Policy]
    loaded: tuple[_TapedWorld, Policy] | None = None

    def __call__(self, plain: World, job: tuple[str, RewardProfile]) -> None:
        name, profile = job
        world, policy = self.loaded = self.loaded or (_TapedWorld(plain.robot), self.load_policy())
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        policy.reset(int(rng.integers(2**31)))
        verdict = roll_out(world, policy, profile, rng)
        self.project.episodes.add(world.tape.episode(name, verdict, policy=policy.spec.name, targets=profile))


def practise(project: Project, load_policy: Callable[[], Policy], episodes: Mapping[str, RewardProfile]) -> None:
    """Add a rollout under each name that the project lacks. The name decides the layout."""
    missing = [(name, profile) for name, profile in episodes.items() if name not in project.episodes]
    in_worlds(project.robot("sim"), _Practice(project, load_policy), missing, "Rolling out")
