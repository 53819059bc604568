"""Closed-loop rollouts of a policy in the simulator, without ROS."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.actions import DROID, EXECUTED_STEPS
from fpl_core.errors import UserError
from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.robot import RobotConfig
from fpl_sim.task import TASK, TIME_LIMIT_S, Referee, Verdict
from fpl_sim.workers import in_worlds
from fpl_sim.world import World

_EVALUATION_STREAM = 1
"""Keeps these layouts apart from those of any seed's demonstrations."""


def roll_out(world: World, policy: Policy, profile: RewardProfile, rng: np.random.Generator) -> Verdict:
    if policy.spec.action_space != DROID:
        raise UserError(
            f"Policy {policy.spec.name} gives {policy.spec.action_space}; the simulator takes {DROID}."
        )
    world.reset(rng)
    referee = Referee(world)
    queue: list[np.ndarray] = []
    while not referee.watch() and world.data.time < TIME_LIMIT_S:
        queue = queue or list(policy.act(world.observe(TASK), profile)[:EXECUTED_STEPS])
        world.step(queue.pop(0))
    return referee.verdict()


@dataclass
class _Trial:
    load_policy: Callable[[], Policy]
    seed: int
    policy: Policy | None = None

    def __call__(self, world: World, job: tuple[int, RewardProfile]) -> Verdict:
        index, profile = job
        self.policy = self.policy or self.load_policy()
        rng = np.random.default_rng([self.seed, index, _EVALUATION_STREAM])
        self.policy.reset(int(rng.integers(2**31)))
        return roll_out(world, self.policy, profile, rng)


def evaluate(
    robot: RobotConfig,
    load_policy: Callable[[], Policy],
    profiles: Mapping[str, RewardProfile],
    rollouts: int,
    seed: int,
) -> dict[str, Sequence[Verdict]]:
    """`rollouts` attempts under each profile, every one on a fresh layout."""
    jobs = list(enumerate(profile for profile in profiles.values() for _ in range(rollouts)))
    verdicts = in_worlds(robot, _Trial(load_policy, seed), jobs, "Rolling out")
    return {name: verdicts[index * rollouts : (index + 1) * rollouts] for index, name in enumerate(profiles)}
