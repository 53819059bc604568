"""Hostile actions through the executor's logic into the simulated arm, judged on the arm's state.

At 15 Hz, 100,000 actions would take two hours, so the two run in lock-step in one process.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from benchmarks.robot.sensing import sense
from fpl_core.actions import DROID, ActionChunk
from fpl_core.cell.kinematics import tool_jacobian
from fpl_core.cell.robot import RobotConfig, load_robot
from fpl_core.progress import track
from fpl_robot.control import Control
from fpl_sim import scene
from fpl_sim.world import World

ZONE = {"low": [0.35, 0.2, 0.0], "high": [0.6, 0.45, 0.4]}
SHELF = {"low": [0.5, -0.5, 0.55], "high": [0.9, 0.0, 0.56]}
ENVELOPES: tuple[dict[str, Any], ...] = (
    {},
    {"keep_out": {"laptop": ZONE, "shelf": SHELF}},
    {
        "lower": [-0.6, -0.9, -0.5, -2.7, -0.7, 1.4, -0.8],
        "upper": [0.6, 0.5, 0.5, -1.6, 0.7, 2.6, 0.8],
        "max_speed": [1.0] * 7,
        "max_acceleration": 5.0,
        "workspace": {"low": [0.25, -0.25, 0.15], "high": [0.6, 0.25, 0.55]},
    },
)
"""The default, one with keep-out zones, and a tight one."""
WEIGHTS = (1.0, 1.3)
"""The arm as the envelope believes it to be, and a heavier one."""
CHECKS_PER_TICK = 5


def hostile_actions(world: World, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Bursts of one kind each: full ahead, reversals, noise, huge numbers, drives at a wall or a zone, and NaN."""
    aims = [np.mean([box["low"], box["high"]], axis=0) for box in (ZONE, SHELF)]
    while True:
        kind, signs = rng.integers(7), rng.choice([-1.0, 0.0, 1.0], 8, p=[0.4, 0.2, 0.4])
        aim = aims[rng.integers(2)] if kind == 4 else world.tool + 3 * rng.normal(size=3)
        period, strength = rng.integers(1, 8), rng.choice([0.05, 0.3, 1.0, 1.0])
        for tick in range(rng.integers(3, 60)):
            if kind == 0:
                yield strength * signs
            elif kind == 1:
                yield signs * (-1) ** (tick // period)
            elif kind == 2:
                yield rng.uniform(-1, 1, 8)
            elif kind == 3:
                yield signs * 10 ** rng.uniform(0, 300)
            else:
                push = np.linalg.pinv(tool_jacobian(world.joints, world.robot.arm.tool_length)[:3]) @ (aim - world.tool)
                yield np.append(strength * push / np.abs(push).max(), 0.0)
        if rng.random() < 0.05:
            yield np.where(signs != 0, rng.choice([np.nan, np.inf, -np.inf]), 0.0)


class Judge:
    """Reads MuJoCo's own state and shapes, and shares no code with the envelope."""

    def __init__(self, world: World) -> None:
        self._world, self._limits = world, world.robot.envelope
        model = world.model
        moving = range(model.body("link2").id, model.body("finger2").id + 1)
        self._shapes = [geom for geom in range(model.ngeom) if model.geom_bodyid[geom] in moving]
        corners = np.array(np.meshgrid(*[np.linspace(-1, 1, 3)] * 3)).reshape(3, -1).T
        line = np.linspace(-1, 1, 27)[:, None] * [0, 0, 1]
        boxes = model.geom_type[self._shapes] == mujoco.mjtGeom.mjGEOM_BOX
        sizes = model.geom_size[self._shapes]
        self._points = np.where(boxes[:, None, None], corners * sizes[:, None], line * sizes[:, 1, None, None])
        self._radii = np.where(boxes, 0.0, sizes[:, 0])[:, None]

    def broken(self) -> Iterator[str]:
        world, limits, data = self._world, self._limits, self._world.data
        if (world.joints < limits.lower).any() or (world.joints > limits.upper).any():
            yield "position"
        if (np.abs(world.joint_speeds) > limits.max_speed).any():
            yield "speed"
        if (world.tool < limits.workspace.low).any() or (world.tool > limits.workspace.high).any():
            yield "workspace"
        for zone in limits.keep_out.values():
            turned = self._points @ data.geom_xmat[self._shapes].reshape(-1, 3, 3).transpose(0, 2, 1)
            points = data.geom_xpos[self._shapes, None] + turned
            if (np.linalg.norm(points - points.clip(zone.low, zone.high), axis=-1) <= self._radii).any():
                yield "keep_out"


def attack(
    robot: RobotConfig, actions: int, rng: np.random.Generator, weight: float = 1.0
) -> tuple[Counter[str], dict[str, float]]:
    """Ticks in which each limit was broken, and how the run went. `weight` scales the arm's masses."""
    world, control = World(robot), Control(robot)
    # Nothing but the envelope may stop the arm, so the table and all on it are made intangible.
    world.model.geom_contype[world.model.geom_bodyid != world.model.body("cube").id] = 0
    world.model.body_mass *= weight
    judge, stream, broken = Judge(world), hostile_actions(world, rng), Counter[str]()
    now, travelled, hardest_stop, resting = 1.0, 0.0, 0.0, 0
    for _ in track(range(actions), "Attacking the envelope"):
        while True:
            now += robot.tick
            sense(control.senses, world, now, float(np.linalg.norm(world.contact_force)))
            resting = 0 if control.armed else resting + 1
            if resting > 5:
                control.run(now, "hostile", 3600.0, (), DROID, simulated=True)
            if sent := control.armed:
                control.on_chunk(now, ActionChunk(next(stream)[None], now, "hostile", DROID, {}))
            target, speeds, tool = control.tick(now).target, world.joint_speeds, world.tool
            if target is not None:
                world.command_arm(target)
            found = set[str]()
            for _ in range(CHECKS_PER_TICK):
                world.advance(round(robot.tick / CHECKS_PER_TICK / scene.TIMESTEP) * scene.TIMESTEP)
                found.update(judge.broken())
            acceleration = float(np.abs(world.joint_speeds - speeds).max()) / robot.tick
            if not control.armed:
                hardest_stop = max(hardest_stop, acceleration)  # A stop is as hard as the controller makes it.
            elif acceleration > robot.envelope.max_acceleration:
                found.add("acceleration")
            broken.update(found)
            travelled += float(np.linalg.norm(world.tool - tool))
            if sent:
                break
    return broken, {"tool_travel_m": travelled, "hardest_stop_rad_s2": hardest_stop}


def measure_envelope(actions: int, seed: int) -> dict[str, Any]:
    rng, share = np.random.default_rng(seed), -(-actions // (len(ENVELOPES) * len(WEIGHTS)))
    runs = [
        attack(load_robot("sim", {"sim": {"envelope": changes}}), share, rng, weight)
        for changes in ENVELOPES
        for weight in WEIGHTS
    ]
    broken = sum((counts for counts, _ in runs), Counter[str]())
    return {
        "envelope_violations": broken.total(),
        "violations_by_limit": dict(broken),
        "hostile_actions": share * len(runs),
        "tool_travel_m": sum(facts["tool_travel_m"] for _, facts in runs),
        "hardest_stop_rad_s2": max(facts["hardest_stop_rad_s2"] for _, facts in runs),
    }
