"""Scripted demonstrations: of some random detours, the one that stays farthest from the laptop."""

from dataclasses import replace

import numpy as np

from fpl_core.cell.kinematics import reach, tool_pose
from fpl_core.cell.objects import position_names
from fpl_reward.demonstration.paths import BEND_SHAPE, WAYPOINTS, bent, direct
from tests.support import HOME, ROBOT, make_episode

AWAY, CLOSE = "stay away from the laptop", "stay close to the laptop"


def tool(joints):
    return tool_pose(joints, ROBOT.arm.tool_length)[..., :3, 3]


def at(*point):
    return reach(HOME, np.array(point), ROBOT.arm.tool_length)


def distances(joints, place):
    return np.linalg.norm(tool(joints)[..., :2] - place[:2], axis=-1)


def show(name, seed, laptop=None, sign=1):
    """Without a place for the laptop, it gets a random one, which the episode records."""
    rng = np.random.default_rng(seed)
    place = rng.uniform([0.3, -0.15, 0], [0.65, 0.15, 0]) if laptop is None else np.array(laptop)
    ends = [at(rng.uniform(0.35, 0.55), side * rng.uniform(0.25, 0.35), 0.25) for side in rng.permutation([-1, 1])]
    options = bent(direct(*ends), 0.6 * rng.normal(size=(40, *BEND_SHAPE)))
    path = options[(sign * distances(options, place).min(axis=1)).argmax()]
    facts = {"state_names": position_names(["laptop"])} if laptop is None else {}
    state = np.tile(place, (WAYPOINTS, 1)) if facts else None
    return replace(make_episode(name, WAYPOINTS, cameras=(), **facts), joints=path, state=state)
