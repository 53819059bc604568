"""Simulated episodes to test on: as usual, under other looks, and running on after the cube has landed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fpl_core.cell.robot import RobotConfig
from fpl_core.episode import Episode
from fpl_sim.collect import perform
from fpl_sim.scene import Look
from fpl_sim.task import Verdict
from fpl_sim.workers import in_worlds
from fpl_sim.world import World

USUAL, LINGERING = "usual", "lingering"
NUISANCES = ("lighting", "table_colour", "camera")
TABLES = ((0.62, 0.48, 0.33), (0.85, 0.85, 0.82), (0.25, 0.26, 0.28), (0.42, 0.5, 0.45), (0.5, 0.36, 0.34))
"""Wood, white, charcoal, grey-green and brick."""
LINGER_S = (1.0, 3.0)
FIRST_INDEX = 50_000
"""Far past any episode that is trained on."""


@dataclass(frozen=True, slots=True)
class Take:
    episode: Episode
    verdict: Verdict


def _look(condition: str, rng: np.random.Generator) -> Look:
    def direction() -> np.ndarray:
        vector = rng.normal(size=3)
        return vector / np.linalg.norm(vector)

    if condition == "lighting":
        return Look(brightness=rng.choice([0.7, 1.3]), light_direction=(*rng.uniform(-0.7, 0.7, 2), -1.0))
    if condition == "table_colour":
        return Look(table_rgb=TABLES[rng.integers(len(TABLES))])
    if condition == "camera":
        return Look(camera_shift=tuple(0.02 * direction()), camera_turn=tuple(np.radians(2) * direction()))
    return Look()


def _take(seed: int, world: World, job: tuple[str, int]) -> Take:
    condition, index = job
    rng = np.random.default_rng([seed, index, 1])
    world.dress(_look(condition, rng))
    return Take(*perform(world, seed, FIRST_INDEX + index, rng.uniform(*LINGER_S) if condition == LINGERING else 0.0))


def takes(robot: RobotConfig, seed: int, counts: Sequence[tuple[str, int]]) -> dict[str, list[Take]]:
    """For each condition, that many episodes. Episode i is the same attempt under every condition."""
    jobs = [(condition, index) for condition, count in counts for index in range(count)]
    done = iter(in_worlds(robot, partial(_take, seed), jobs, "Making test episodes"))
    return {condition: [next(done) for _ in range(count)] for condition, count in counts}
