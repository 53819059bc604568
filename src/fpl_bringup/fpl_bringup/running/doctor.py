"""Checks of this computer and the robot, each failure with its cure."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from fpl_bringup.running.findings import Finding
from fpl_core.cell.robot import RobotConfig, load_robot
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_policy.loading import is_address, policy_spec
from fpl_robot.control import check_policy


def examine(folder: Path, robot_name: str, policy: str, namespace: str) -> Iterator[Finding]:
    project = None
    try:
        project = Project.open(folder)
        yield Finding("project", "ok", f"{project.root}, with {len(project.episodes.ids())} episodes.")
    except UserError as error:
        yield Finding.from_error("project", error)
    robot = project.robot(robot_name) if project else load_robot(robot_name)
    yield _disk(folder if folder.exists() else Path(), robot)
    yield _gpu()
    if project:
        yield _policy(project, robot, policy)
    yield (ros := _ros())
    if ros.status == "ok":
        from fpl_bringup.nodes.survey import survey

        yield from survey(robot, namespace)


def _disk(folder: Path, robot: RobotConfig) -> Finding:
    free = shutil.disk_usage(folder).free / 1e9
    if free < robot.min_free_disk_gb:
        return Finding(
            "disk", "fail", f"{free:.1f} GB free.", f"Recording needs {robot.min_free_disk_gb} GB. Make room."
        )
    return Finding("disk", "ok", f"{free:.0f} GB free.")


def _gpu() -> Finding:
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]
    cards = subprocess.run(query, capture_output=True, text=True, timeout=20) if shutil.which(query[0]) else None
    if not cards or cards.returncode:
        return Finding("gpu", "note", "None found.", "The compact models and remote policies need none.")
    found = "; ".join(cards.stdout.strip().splitlines())
    if importlib.util.find_spec("torch"):
        import torch

        if not torch.cuda.is_available():
            return Finding("gpu", "fail", f"torch cannot use {found}.", "Delete .venv and run `make setup` again.")
    return Finding("gpu", "ok", f"{found}.")


def _policy(project: Project, robot: RobotConfig, name: str) -> Finding:
    check = "policy server" if is_address(name) else "policy"
    if not name and not project.models.names("policy"):
        return Finding(check, "note", "None yet.", "Train one with `fpl policy train`, or name a server with --policy.")
    try:
        spec = policy_spec(project, name)
        check_policy(robot, spec.cameras, spec.action_space, spec.simulated)
    except UserError as error:
        return Finding.from_error(check, error)
    return Finding(check, "ok", f"{spec.name}, with the axes: {', '.join(a.slug for a in spec.axes) or 'none'}.")


def _ros() -> Finding:
    ours = f"{sys.version_info.major}.{sys.version_info.minor}"
    prefixes = [Path(prefix) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix]
    copies = [
        path for prefix in prefixes for lib in ("lib", "local/lib") for path in prefix.glob(f"{lib}/python3.*/*/rclpy")
    ]
    built_for = {path.parents[1].name.removeprefix("python") for path in copies}
    if built_for and ours not in built_for:
        cure = "Leave conda or pyenv, delete .venv, and run `make setup` with ROS sourced."
        return Finding("python", "fail", f"ROS was built for Python {min(built_for)}, and this is {ours}.", cure)
    for module in ("rclpy", "fpl_msgs.msg", "control_msgs.action"):
        try:
            importlib.import_module(module)
        except ImportError as error:
            return Finding(
                "ros",
                "fail",
                f"{module} does not import: {error}.",
                "Run `make setup`, then `source .venv/bin/activate`.",
            )
    return Finding("ros", "ok", f"{os.environ.get('ROS_DISTRO', 'jazzy')} on Python {ours}.")
