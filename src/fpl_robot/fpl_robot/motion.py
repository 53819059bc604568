"""Predicting the next second of the arm's motion under its PD controller."""

import numpy as np

from fpl_core.actions import ARM_JOINTS, RADIANS_PER_UNIT
from fpl_core.cell.kinematics import FLANGE_OFFSET, LINK_CENTRES, LINK_MASSES, link_poses
from fpl_core.cell.robot import arm_controller

# Links 1 to 7, then DROID's gripper and wrist camera.
_MASSES = np.append(LINK_MASSES, 0.9)
_CENTRES = np.vstack([LINK_CENTRES, [0, 0, FLANGE_OFFSET + 0.057]])
_LINK_OF_BODY = [*range(ARM_JOINTS), ARM_JOINTS - 1]
_CARRIED = np.tri(ARM_JOINTS)[_LINK_OF_BODY]
OWN_INERTIA = 0.12
"""Per joint (kg m²): its rotor, and the links' turning about their own centres."""
SUBSTEPS = 16


def inertia(joints: np.ndarray) -> np.ndarray:
    """The (7, 7) mass matrix. It is several times larger with the arm stretched out, and stops take longer."""
    poses = link_poses(joints)
    axes, origins, frames = poses[:, :3, 2], poses[:, :3, 3], poses[_LINK_OF_BODY]
    centres = frames[:, :3, 3] + np.einsum("bij,bj->bi", frames[:, :3, :3], _CENTRES)
    levers = np.cross(axes, centres[:, None] - origins) * _CARRIED[..., None]
    return np.einsum("b,bik,bjk->ij", _MASSES, levers, levers) + OWN_INERTIA * np.eye(ARM_JOINTS)


def predict(joints: np.ndarray, speeds: np.ndarray, commands: np.ndarray, tick: float) -> np.ndarray:
    """Joint angles (plans, ticks, 7) after each of the joint commands (plans, ticks, 7).

    From a plan's first zero command on, the target stays where the arm then was.
    """
    controller, mass, step = arm_controller(), inertia(joints), tick / SUBSTEPS
    resistance = mass + np.diag(step * controller.damping + step**2 * controller.stiffness)
    # One implicit Euler step of the state (distance to the target, speed).
    to_speed = np.linalg.solve(resistance, np.hstack([np.diag(step * controller.stiffness), mass]))
    substep = np.vstack([np.eye(ARM_JOINTS, 2 * ARM_JOINTS) - step * to_speed, to_speed])
    one_tick = np.linalg.matrix_power(substep, SUBSTEPS).T

    positions, moving = np.empty_like(commands), np.abs(commands).max(axis=-1, keepdims=True) > 0
    position = target = np.tile(joints, (len(commands), 1))
    speed = np.tile(speeds, (len(commands), 1))
    for index in range(commands.shape[1]):
        fresh = position + RADIANS_PER_UNIT * commands[:, index]
        target = np.where(moving[:, index - 1], fresh, target) if index else fresh
        state = np.hstack([target - position, speed]) @ one_tick
        position = positions[:, index] = target - state[:, :ARM_JOINTS]
        speed = state[:, ARM_JOINTS:]
    return positions
