"""The real robot's drivers: franka_ros2, the gripper and the ZED cameras."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_share_directory
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import Command
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fpl_core.cell.robot import CONFIG, Camera, Gripper, RobotConfig
from fpl_core.errors import UserError

GRIPPER_CONTROLLERS = {
    "ParallelGripperCommand": "parallel_gripper_action_controller/GripperActionController",
    "GripperCommand": "position_controllers/GripperActionController",
}
FRANKA_HAND_WIDTH = 0.08


def drivers(robot: RobotConfig, namespace: str) -> list[Any]:
    arm = {
        "robot_type": "fr3",
        "namespace": namespace,
        "robot_ip": robot.arm.address,
        "load_gripper": "false",
        "controllers_yaml": str(CONFIG / "controllers.yaml"),
    }
    actions = [_include("franka_bringup", "franka.launch.py", arm), _spawn(f"/{namespace}", robot.arm.controller)]
    if robot.gripper.driver == "robotiq":
        actions += _robotiq(robot.gripper, _under(namespace, "gripper"))
    elif robot.gripper.driver == "franka_hand":
        actions.append(_franka_hand(robot, namespace))
    return [*actions, *_zed_cameras(robot.cameras, namespace)]


def _under(namespace: str, name: str) -> str:
    return f"/{namespace}/{name}" if namespace else f"/{name}"


def _share(package: str) -> Path:
    try:
        return Path(get_package_share_directory(package))
    except PackageNotFoundError:
        raise UserError(
            f"The driver package {package} is missing. Source its workspace, or set drivers:=false."
        ) from None


def _include(package: str, file: str, arguments: Mapping[str, str]) -> GroupAction:
    """In a scope of its own, so that no argument of ours, or of another driver's, leaks into it."""
    source = PythonLaunchDescriptionSource(str(_share(package) / "launch" / file))
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())], forwarding=False)


def _spawn(namespace: str, *controllers: str) -> Node:
    return Node(package="controller_manager", executable="spawner", namespace=namespace, arguments=list(controllers))


def _robotiq(gripper: Gripper, namespace: str) -> list[Node]:
    """The driver's own launch file takes the controller manager's name that the arm needs."""
    model = _share("robotiq_description") / "urdf" / "robotiq_2f_85_gripper.urdf.xacro"
    xacro = Command(shlex.join(["xacro", str(model), "use_fake_hardware:=false", f"com_port:={gripper.port}"]))
    description = {"robot_description": ParameterValue(xacro, value_type=str)}
    controller = {"robotiq_gripper_controller.type": GRIPPER_CONTROLLERS[gripper.action_type]}
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            namespace=namespace,
            parameters=[description],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
        ),
        Node(
            package="controller_manager",
            executable="ros2_control_node",
            namespace=namespace,
            parameters=[description, str(CONFIG / "robotiq_controllers.yaml"), controller],
            output="screen",
        ),
        _spawn(namespace, "joint_state_broadcaster", "robotiq_gripper_controller", "robotiq_activation_controller"),
    ]


def _franka_hand(robot: RobotConfig, namespace: str) -> Node:
    """With the driver's own settings, the hand lets go of anything that is over 5 mm thicker than its goal."""
    settings = {
        "robot_ip": robot.arm.address,
        "joint_names": ["fr3_finger_joint1", "fr3_finger_joint2"],
        "state_publish_rate": robot.rate_hz,
        "default_grasp_epsilon.outer": FRANKA_HAND_WIDTH,
    }
    return Node(
        package="franka_gripper",
        executable="franka_gripper_node",
        name="franka_gripper",
        namespace=f"/{namespace}",
        parameters=[settings],
        output="screen",
    )


def _zed_cameras(cameras: Mapping[str, Camera], namespace: str) -> Iterator[GroupAction]:
    zeds = {name: camera for name, camera in cameras.items() if camera.driver.startswith("zed")}
    if len(zeds) > 1 and len({camera.serial_number for camera in zeds.values()} - {0}) < len(zeds):
        raise UserError(
            f"The cameras {' and '.join(zeds)} could open each other's device. "
            "Give each its own serial_number in fpl.yaml."
        )
    for name, camera in zeds.items():
        settings = {
            "camera_model": camera.driver,
            # Given a namespace, the wrapper names its node after the camera.
            "namespace": _under(namespace, name).lstrip("/"),
            "camera_name": "zed_node",
            "serial_number": str(camera.serial_number),
            "ros_params_override_path": str(CONFIG / "zed.yaml"),
            "publish_tf": "false",
            "publish_urdf": "false",
        }
        yield _include("zed_wrapper", "zed_camera.launch.py", settings)
