"""Aimless play above the table, and the regions by whose nearness the oracle judges it."""

from dataclasses import replace
from functools import partial

import mujoco
import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.kinematics import pose_error, tool_jacobian, tool_pose
from fpl_core.cell.robot import RobotConfig
from fpl_core.episode import Episode
from fpl_core.project import Project
from fpl_sim.tape import Tape
from fpl_sim.task import Referee
from fpl_sim.tremor import Tremor
from fpl_sim.workers import in_worlds
from fpl_sim.world import World

TASK = "move about"
LOW, HIGH = (0.3, -0.3, 0.15), (0.65, 0.3, 0.45)
"""The corners of the box in which the tool plays, m."""
REGIONS = {"left": (0.48, 0.2, 0.25), "right": (0.48, -0.2, 0.25), "ahead": (0.58, 0.0, 0.3)}
DURATION_S = (2.0, 5.0)
HOP = 0.12
"""The spread (m) of each waypoint around the last."""
TREMOR = 0.04


def posture(robot: RobotConfig, point: np.ndarray) -> np.ndarray:
    """Joint angles near home that put the tool at `point`, pointing as it does at home."""
    joints = np.array(robot.arm.home)
    upright = tool_pose(joints)[:3, :3]
    for _ in range(4):
        error = pose_error(tool_pose(joints, robot.arm.tool_length), point, upright)
        joints += np.linalg.lstsq(tool_jacobian(joints, robot.arm.tool_length), error, rcond=None)[0]
    return joints


def start_at(world: World, point: np.ndarray, rng: np.random.Generator) -> None:
    world.reset(rng)
    world.data.qpos[:ARM_JOINTS] = posture(world.robot, point)
    mujoco.mj_forward(world.model, world.data)


def wander(world: World, seed: int, index: int) -> Episode:
    """From a random place through random waypoints, with an unsteady hand and the gripper open."""
    rng = np.random.default_rng([seed, index])
    start_at(world, point := rng.uniform(LOW, HIGH), rng)
    tape, path, command, tremor = Tape(world), [], np.zeros(ARM_JOINTS), Tremor(rng, TREMOR)
    for tick in range(round(rng.uniform(*DURATION_S) / world.robot.tick)):
        if tick == 0 or rng.random() < world.robot.tick:
            point = np.clip(rng.normal(point, HOP), LOW, HIGH)
            goal, pace = posture(world.robot, point), rng.uniform(0.1, 0.4)
        wanted = 1.5 * (goal - world.joints)
        command += 0.5 * (wanted / max(1.0, np.abs(wanted).max() / pace) - command)
        path.append(world.tool)
        tape.note(action := np.append(command + tremor.next(), 0.0))
        world.step(action)
    distances = {name: np.linalg.norm(np.subtract(path, centre), axis=1).mean() for name, centre in REGIONS.items()}
    episode = tape.episode(_episode_id(seed, index), Referee(world).verdict(), policy="scripted play")
    # Whole centimetres, so that the oracle calls a smaller difference a tie.
    truth = {name: -round(float(distance), 2) for name, distance in distances.items()}
    return replace(episode, info=episode.info.model_copy(update={"task": TASK, "outcome": None, "truth": truth}))


def _episode_id(seed: int, index: int) -> str:
    return f"play-{seed}-{index:05d}"


def _store(project: Project, seed: int, world: World, index: int) -> str:
    project.episodes.add(wander(world, seed, index))
    return _episode_id(seed, index)


def play(project: Project, episodes: int, seed: int) -> list[str]:
    """Add the first `episodes` play episodes of `seed` that the project lacks, and return their ids."""
    missing = [index for index in range(episodes) if _episode_id(seed, index) not in project.episodes]
    return in_worlds(project.robot("sim"), partial(_store, project, seed), missing, "Playing")
