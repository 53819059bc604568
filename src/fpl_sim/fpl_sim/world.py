"""The simulated cell: physics, cameras, and the arm's PD controller."""

import weakref
from functools import cached_property

import mujoco
import numpy as np
from PIL import Image

from fpl_core.actions import ARM_JOINTS, Observation, closes_gripper, joint_target
from fpl_core.cell.robot import RobotConfig
from fpl_core.pictures.images import encode_jpeg
from fpl_sim import scene

CAMERAS = ("exterior", "wrist")


class World:
    def __init__(self, robot: RobotConfig, image_size: int = scene.IMAGE_SIZE) -> None:
        self.robot = robot
        self._image_size = image_size
        self.model = scene.build_model(robot, image_size)
        self.data = mujoco.MjData(self.model)
        self._cube = self.data.joint("cube")
        self._hand_bodies = [self.model.body(name).id for name in ("hand", "finger1", "finger2")]
        self._mounts = {name: (self.model.cam(name).pos.copy(), self.model.cam(name).quat.copy()) for name in CAMERAS}
        self.dress(scene.Look())
        self.reset(np.random.default_rng(0))

    def dress(self, look: scene.Look) -> None:
        """It shows from the next step or reset."""
        model = self.model
        model.vis.headlight.ambient[:] = model.light_diffuse[0] = 0.45 * look.brightness
        model.vis.headlight.diffuse[:] = 0.2 * look.brightness
        model.light_dir[0] = np.array(look.light_direction) / np.linalg.norm(look.light_direction)
        model.geom("table").rgba[:3] = look.table_rgb
        for name, (position, orientation) in self._mounts.items():
            camera = model.cam(name)
            camera.pos = position + np.array(look.camera_shift) / (4 if name == "wrist" else 1)
            camera.quat = orientation
            mujoco.mju_quatIntegrate(camera.quat, np.array(look.camera_turn), 1.0)

    def reset(self, rng: np.random.Generator) -> None:
        """The arm at home with its gripper open, and a new layout."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:ARM_JOINTS] = self.robot.arm.home
        self.command_arm(self.joints)
        self.arrange(rng)

    def arrange(self, rng: np.random.Generator) -> None:
        """Put the cube and the bowls at new places, as an operator does between episodes."""
        centres = np.array([bowl.centre for bowl in scene.BOWLS.values()])
        self.data.mocap_pos[:, :2] = centres + rng.uniform(-1, 1, centres.shape) * scene.BOWL_SPREAD
        x, y = scene.CUBE_CENTRE + rng.uniform(-1, 1, 2) * scene.CUBE_SPREAD
        yaw = rng.uniform(-0.2, 0.2)
        self._cube.qpos = [x, y, scene.CUBE_HALF, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
        self._cube.qvel = 0
        mujoco.mj_forward(self.model, self.data)

    def command_arm(self, target: np.ndarray) -> None:
        self.data.ctrl[:ARM_JOINTS] = target

    def command_gripper(self, closure: float) -> None:
        self.data.ctrl[ARM_JOINTS] = closure * scene.FINGER_STROKE

    def advance(self, seconds: float) -> None:
        mujoco.mj_step(self.model, self.data, round(seconds / scene.TIMESTEP))

    def step(self, action: np.ndarray) -> None:
        """One tick under DROID's action rule."""
        self.command_arm(joint_target(self.joints, action))
        self.command_gripper(float(closes_gripper(action)))
        self.advance(self.robot.tick)

    @property
    def joints(self) -> np.ndarray:
        return self.data.qpos[:ARM_JOINTS].copy()

    @property
    def joint_speeds(self) -> np.ndarray:
        return self.data.qvel[:ARM_JOINTS].copy()

    @property
    def gripper(self) -> float:
        return min(1.0, max(0.0, float(self.data.qpos[ARM_JOINTS]) / scene.FINGER_STROKE))

    @property
    def tool(self) -> np.ndarray:
        return self.data.site("tool").xpos.copy()

    @property
    def cube(self) -> np.ndarray:
        return self._cube.qpos[:3].copy()

    @property
    def cube_speed(self) -> float:
        return float(np.linalg.norm(self._cube.qvel[:3]))

    def bowl(self, name: str) -> np.ndarray:
        return self.data.body(name).xpos.copy()

    @property
    def holds_cube(self) -> bool:
        """Whether both fingers touch the cube."""
        bodies = self.model.geom_bodyid[self.data.contact.geom]
        touching = bodies[(bodies == self.model.body("cube").id).any(axis=1)]
        return all(finger in touching for finger in self._hand_bodies[1:])

    @property
    def contact_force(self) -> np.ndarray:
        """The net outside force (N) on the hand, in the base frame."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return self.data.cfrc_ext[self._hand_bodies, 3:].sum(axis=0)

    @cached_property
    def _renderer(self) -> mujoco.Renderer:
        renderer = mujoco.Renderer(self.model, self._image_size, self._image_size, max_geom=200)
        weakref.finalize(self, renderer.close)  # Left to the interpreter's exit, it outlives its library.
        return renderer

    def render(self, camera: str) -> np.ndarray:
        self._renderer.update_scene(self.data, camera)
        return self._renderer.render()

    def observe(self, task: str) -> Observation:
        frames = {camera: encode_jpeg(Image.fromarray(self.render(camera))) for camera in CAMERAS}
        return Observation(task, frames, self.joints, self.gripper)
