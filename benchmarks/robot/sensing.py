"""The executor's inputs straight from the simulated world, for running the two in lock-step without ROS."""

from collections.abc import Set

from fpl_core.steps import Frame
from fpl_robot.senses import Senses
from fpl_sim.world import World

FROZEN_STAMP = 100.0


def sense(senses: Senses, world: World, now: float, force: float, lost: Set[str] = frozenset()) -> None:
    """Inputs named in `lost` do not come. With "movement", "stamps" or "change", joints, stamps or pictures freeze."""
    if "joints" not in lost:
        joints = senses.joints if "movement" in lost else world.joints
        senses.on_joints(now, FROZEN_STAMP if "stamps" in lost else now, joints, world.joint_speeds)
    if "gripper" not in lost:
        senses.on_gripper(now, world.gripper)
    if "force" not in lost:
        senses.on_force(now, force)
    for source in {"runner", "policy"} - lost:
        senses.hear(source, now)
    for camera in world.robot.cameras.keys() - lost:
        senses.on_frame(Frame(camera, now, b"" if "change" in lost else str(now).encode()))
