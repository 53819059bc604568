"""The cell's layout, and its MuJoCo model."""

from dataclasses import dataclass
from pathlib import Path

import jinja2
import mujoco
import numpy as np

from fpl_core.cell import kinematics
from fpl_core.cell.robot import RobotConfig, arm_controller

TIMESTEP = 1 / 300
IMAGE_SIZE = 128
FINGER_STROKE = 0.0425
CUBE_HALF = 0.02
CUBE_CENTRE = (0.42, 0.0)
CUBE_SPREAD = 0.05
BOWL_RADIUS = 0.08
BOWL_FLOOR = 0.004
BOWL_SPREAD = 0.015


@dataclass(frozen=True, slots=True)
class Bowl:
    centre: tuple[float, float]
    rgba: str


@dataclass(frozen=True, slots=True)
class Look:
    """How the cell appears to its cameras. None of it changes what happens there."""

    brightness: float = 1.0
    light_direction: tuple[float, ...] = (-0.3, 0.2, -1.0)
    table_rgb: tuple[float, ...] = (0.55, 0.57, 0.6)
    camera_shift: tuple[float, ...] = (0.0, 0.0, 0.0)
    """Of the exterior camera, m. The wrist camera, which is bolted on, moves a quarter as far."""
    camera_turn: tuple[float, ...] = (0.0, 0.0, 0.0)
    """Of both cameras, as a rotation vector in rad."""


BOWLS = {
    "blue": Bowl((0.52, -0.22), "0.15 0.35 0.95 1"),
    "orange": Bowl((0.62, 0.0), "1 0.45 0.08 1"),
    "yellow": Bowl((0.52, 0.22), "0.98 0.9 0.15 1"),
}

# The radius and ends of the capsule that stands for each link's shape.
_CAPSULES = (
    (0.06, "0 0 -0.15 0 0 0"),
    (0.058, "0 0 0 0 -0.2 0"),
    (0.054, "0 0 -0.12 0.0825 0 0"),
    (0.052, "0 0 0 -0.0825 0.12 0"),
    (0.044, "0 0 -0.26 0 0 0"),
    (0.046, "0 0 0 0.088 0 0"),
    (0.038, "0 0 0 0 0 0.08"),
)


def arm_with(template: str, robot: RobotConfig, **values: object) -> mujoco.MjModel:
    """The model of a template that extends `fr3.xml`."""
    controller = arm_controller()
    links = [
        {
            "mass": kinematics.LINK_MASSES[index],
            "centre": kinematics.LINK_CENTRES[index],
            "radius": radius,
            "shape": shape,
            "origin": kinematics.JOINT_ORIGINS[index],
            "roll": kinematics.JOINT_ROLLS[index],
            "lower": kinematics.LOWER[index],
            "upper": kinematics.UPPER[index],
            "torque": kinematics.MAX_TORQUE[index],
            "stiffness": controller.stiffness[index],
            "damping": controller.damping[index],
        }
        for index, (radius, shape) in enumerate(_CAPSULES)
    ]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"))
    arm = {"links": links, "flange": kinematics.FLANGE_OFFSET, "tool_length": robot.arm.tool_length}
    return mujoco.MjModel.from_xml_string(
        templates.get_template(template).render(stroke=FINGER_STROKE, **arm, **values)
    )


def build_model(robot: RobotConfig, image_size: int) -> mujoco.MjModel:
    angles = np.arange(8) * np.pi / 4
    return arm_with(
        "cell.xml",
        robot,
        timestep=TIMESTEP,
        image_size=image_size,
        bowls=BOWLS,
        bowl_radius=BOWL_RADIUS,
        bowl_floor=BOWL_FLOOR,
        rim=list(zip(angles, BOWL_RADIUS * np.cos(angles), BOWL_RADIUS * np.sin(angles), strict=True)),
        cube_half=CUBE_HALF,
    )
