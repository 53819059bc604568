"""Whether a policy takes the tool to a region of the play box, and keeps it there."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fpl_core.documents import Document
from fpl_core.errors import UserError, choices
from fpl_core.interfaces import Policy
from fpl_core.profiles import RewardProfile
from fpl_core.progress import track
from fpl_core.statistics import wilson_interval
from fpl_sim.play import HIGH, LOW, REGIONS, TASK, start_at
from fpl_sim.world import World

RADIUS = 0.1
"""Of each region, m."""
TIME_S = 6.0
_REACHING_STREAM = 2


class Reaches(Document):
    rollouts: int
    success: float
    interval: tuple[float, float]
    distance: float
    """From the region's centre at the end, m."""

    @classmethod
    def of(cls, distances: Sequence[float]) -> "Reaches":
        success, count = fmean(distance < RADIUS for distance in distances), len(distances)
        return cls(rollouts=count, success=success, interval=wilson_interval(success, count), distance=fmean(distances))


def reach(world: World, policy: Policy, profile: RewardProfile, region: str, rollouts: int, seed: int) -> list[float]:
    """How far from the region's centre each rollout ends. All start at least two radii from it."""
    if region not in REGIONS:
        raise UserError(f'There is no region "{region}". ' + choices(region, REGIONS))
    rng, centre, distances = np.random.default_rng([seed, 0, _REACHING_STREAM]), np.array(REGIONS[region]), []
    for _ in track(range(rollouts), "Reaching"):
        start = centre
        while np.linalg.norm(start - centre) < 2 * RADIUS:
            start = rng.uniform(LOW, HIGH)
        start_at(world, start, rng)
        policy.reset(int(rng.integers(2**31)))
        while world.data.time < TIME_S:
            for action in policy.act(world.observe(TASK), profile)[: policy.spec.look_every]:
                world.step(action)
        distances.append(float(np.linalg.norm(world.tool - centre)))
    return distances
