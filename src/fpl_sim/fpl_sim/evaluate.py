"""Closed-loop rollouts of a policy in the simulator, without ROS."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import ClassVar

import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, DROID, RATE_HZ, Plan, closes_gripper, steps_between_looks
from fpl_core.cell.robot import RobotConfig
from fpl_core.documents import Document
from fpl_core.errors import UserError
from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.statistics import wilson_interval
from fpl_sim.scene import BOWLS
from fpl_sim.tape import Tape
from fpl_sim.task import TASK, TIME_LIMIT_S, Referee, Verdict
from fpl_sim.workers import in_worlds
from fpl_sim.world import World

_EVALUATION_STREAM = 1
"""Keeps these layouts apart from those of any seed's demonstrations."""


class Summary(Document):
    HEADER: ClassVar = ("rollouts", "success", "95% interval", *BOWLS, "steps", "drop (cm)")

    rollouts: int
    success: float
    interval: tuple[float, float]
    bowls: dict[str, float]
    """The share of all rollouts that ended in each."""
    steps: float | None
    drop: float | None
    """Means over the successes."""

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> "Summary":
        successes, count = [verdict for verdict in verdicts if verdict.bowl], len(verdicts)
        return cls(
            rollouts=count,
            success=len(successes) / count,
            interval=wilson_interval(len(successes) / count, count),
            bowls={bowl: sum(verdict.bowl == bowl for verdict in verdicts) / count for bowl in BOWLS},
            steps=fmean(verdict.seconds * RATE_HZ for verdict in successes) if successes else None,
            drop=fmean(verdict.drop for verdict in successes) if successes else None,
        )

    def row(self) -> list[object]:
        interval, steps = "{:.2f} to {:.2f}".format(*self.interval), self.steps and round(self.steps)
        return [self.rollouts, self.success, interval, *self.bowls.values(), steps, self.drop and 100 * self.drop]


def roll_out(
    world: World,
    policy: Policy,
    profile: RewardProfile,
    rng: np.random.Generator,
    guidance: float | None = None,
    delay: int = 0,
    tape: Tape | None = None,
) -> Verdict:
    """With a `delay`, each chunk but the first arrives that many ticks late while the arm moves on, as it does live."""
    if policy.spec.action_space != DROID:
        raise UserError(f"Policy {policy.spec.name} gives {policy.spec.action_space}; the simulator takes {DROID}.")
    world.reset(rng)
    referee = Referee(world)
    chunk, played = np.empty((0, ACTION_WIDTH)), 0
    while not referee.watch() and world.data.time < TIME_LIMIT_S:
        if played >= steps_between_looks(len(chunk), delay, policy.spec.look_every):
            rest = chunk[played:]
            seen = replace(world.observe(TASK), plan=Plan(rest, delay) if delay and len(rest) else None)
            chunk, played = np.vstack([rest[:delay], policy.act(seen, profile, guidance)[len(rest[:delay]) :]]), 0
        if tape:
            tape.note(np.append(chunk[played, :ARM_JOINTS].clip(-1, 1), closes_gripper(chunk[played])))
        world.step(chunk[played])
        played += 1
    return referee.verdict()


@dataclass
class _Trial:
    load_policy: Callable[[], Policy]
    seed: int
    guidance: float | None
    delay: int
    policy: Policy | None = None

    def __call__(self, world: World, job: tuple[int, RewardProfile]) -> Verdict:
        index, profile = job
        self.policy = self.policy or self.load_policy()
        rng = np.random.default_rng([self.seed, index, _EVALUATION_STREAM])
        self.policy.reset(int(rng.integers(2**31)))
        return roll_out(world, self.policy, profile, rng, self.guidance, self.delay)


def evaluate(
    robot: RobotConfig,
    load_policy: Callable[[], Policy],
    profiles: Mapping[str, RewardProfile],
    rollouts: int,
    seed: int,
    guidance: float | None = None,
    delay: int = 0,
) -> dict[str, Sequence[Verdict]]:
    """`rollouts` attempts under each profile, every one on a fresh layout."""
    jobs = list(enumerate(profile for profile in profiles.values() for _ in range(rollouts)))
    verdicts = in_worlds(robot, _Trial(load_policy, seed, guidance, delay), jobs, "Rolling out")
    return {name: verdicts[index * rollouts : (index + 1) * rollouts] for index, name in enumerate(profiles)}
