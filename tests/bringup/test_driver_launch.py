"""`robot:=droid` under real launch_ros, with drivers that only write down how they were started."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from fpl_core.cell.robot import load_robot
from fpl_core.errors import UserError

pytest.importorskip("launch_ros", reason="launch_ros comes only with a stock ROS install")

PROGRAMS = {
    "controller_manager": ("spawner", "ros2_control_node"),
    "robot_state_publisher": ("robot_state_publisher",),
    "franka_gripper": ("franka_gripper_node",),
    "robotiq_description": (),
    "franka_bringup": (),
    "zed_wrapper": (),
}
LAUNCH_FILE = """
import json
from launch import LaunchDescription
from launch.actions import OpaqueFunction

def generate_launch_description():
    def note(context):
        with open({log!r}, "a") as log:
            print(json.dumps([{name!r}, dict(context.launch_configurations)]), file=log)
    return LaunchDescription([OpaqueFunction(function=note)])
"""
PROGRAM = """#!{python} -S
import json, sys
files = [open(path).read() for flag, path in zip(sys.argv, sys.argv[1:]) if flag == "--params-file"]
with open({log!r}, "a") as log:
    print(json.dumps([{name!r}, {{"words": sys.argv[1:], "files": files}}]), file=log)
print("<robot/>")
"""
SERIAL_NUMBERS = {"cameras": {"exterior": {"serial_number": 1}, "wrist": {"serial_number": 2}}}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Launches a robot's drivers, and gives what each program or launch file was handed."""
    from launch import LaunchDescription, LaunchService
    from launch.actions import SetLaunchConfiguration

    from fpl_bringup.launching.drivers import drivers

    log = tmp_path / "log"

    def put(path, text=""):
        path = tmp_path / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.format(python=sys.executable, log=str(log), name=path.name))
        path.chmod(0o755)

    for package, programs in PROGRAMS.items():
        put(f"share/ament_index/resource_index/packages/{package}")
        put(f"share/{package}/package.xml")
        for program in programs:
            put(f"lib/{package}/{program}", PROGRAM)
    put("bin/xacro", PROGRAM)
    put("share/franka_bringup/launch/franka.launch.py", LAUNCH_FILE)
    put("share/zed_wrapper/launch/zed_camera.launch.py", LAUNCH_FILE)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))

    def launched(robot, changes=SERIAL_NUMBERS):
        actions = drivers(load_robot(robot, {robot: changes}), "cell")
        service = LaunchService()
        service.include_launch_description(LaunchDescription([SetLaunchConfiguration("robot", robot), *actions]))
        assert service.run() == 0
        started = {}
        for name, given in map(json.loads, log.read_text().splitlines()):
            started.setdefault(name, []).append(given)
        return started

    return launched


def test_each_driver_gets_its_own_arguments_and_none_of_ours(start):
    started = start("droid")
    (arm,), (manager,) = started["franka.launch.py"], started["ros2_control_node"]
    controllers = yaml.safe_load(Path(arm.pop("controllers_yaml")).read_text())
    cameras = [(each["namespace"], each["camera_model"]) for each in started["zed_camera.launch.py"]]
    spawned = {each["words"][0]: each["words"][-1] for each in started["spawner"]}

    assert arm == {"robot_type": "fr3", "namespace": "cell", "robot_ip": "172.16.0.3", "load_gripper": "false"}
    assert controllers["/**/controller_manager"]["ros__parameters"]["overruns"]["manage"] is False
    assert cameras == [("cell/exterior", "zed2"), ("cell/wrist", "zedm")]
    assert spawned == {"fpl_arm_controller": "__ns:=/cell", "joint_state_broadcaster": "__ns:=/cell/gripper"}
    assert "__ns:=/cell/gripper" in manager["words"] and "parallel_gripper_action_controller" in manager["files"][-1]
    assert "use_fake_hardware:=false" in started["xacro"][0]["words"]


def test_the_franka_hand_keeps_hold_of_an_object_of_any_width(start):
    (hand,) = start("droid_franka_hand")["franka_gripper_node"]
    settings = yaml.full_load(hand["files"][0])["/cell/franka_gripper"]["ros__parameters"]
    assert settings["default_grasp_epsilon.outer"] >= 0.08
    assert settings["joint_names"][0] == load_robot("droid_franka_hand").gripper.joint


def test_two_cameras_that_could_swap_are_refused(start):
    with pytest.raises(UserError, match=r"exterior and wrist.*serial_number"):
        start("droid", {})
