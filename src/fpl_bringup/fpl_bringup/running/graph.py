"""The node graphs, described once. `ros2 launch` and the `fpl` command both start them from here."""

import difflib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fpl_bringup.running.parameter_file import check_parameter_file
from fpl_core.cell.robot import RobotConfig
from fpl_core.errors import UserError, choices
from fpl_core.project import Project
from fpl_policy.loading import is_address, policy_card
from fpl_policy.steering import GUIDANCE, PROFILE, TARGET_PREFIX, Steering

Arguments = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    default: str | None
    """None if it must be given."""
    description: str


@dataclass(frozen=True, slots=True)
class NodeSpec:
    package: str
    executable: str
    name: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    parameter_file: str = ""

    def ros_arguments(self) -> list[str]:
        """Values are quoted as JSON, so that text such as "no" or "1" stays text."""
        pairs = [("-p", f"{name}:={json.dumps(value, ensure_ascii=False)}") for name, value in self.parameters.items()]
        from_file = ["--params-file", self.parameter_file] if self.parameter_file else []
        return [*from_file, *(part for pair in pairs for part in pair)]


@dataclass(frozen=True, slots=True)
class Graph:
    namespace: str
    nodes: list[NodeSpec]
    hardware: RobotConfig | None = None
    """The robot whose real drivers are to be started too."""


_EVERYWHERE = (
    Argument("project", ".", "The project folder"),
    Argument("namespace", "", "A namespace for every node and topic"),
)
_ROBOT = (
    Argument("robot", "sim", "sim, droid, droid_franka_hand, or a robot of the project's fpl.yaml"),
    Argument("drivers", "true", "Start the robot's drivers (or the simulator); false if they run already"),
    Argument("seed", "0", "Of the simulator's layouts"),
)
_REWARD = Argument("reward", "", "A reward model of the project; empty for the newest")
ARGUMENTS = {
    "rollout": (
        *_EVERYWHERE,
        *_ROBOT,
        Argument("policy", "", "A model of the project, or ws://HOST:PORT; empty for the newest model"),
        Argument("profile", "", "A profile of fpl.yaml to start with. target.AXIS:=VALUE sets one axis"),
        Argument("guidance", "", "Above 1, exaggerate what the targets change; empty for the policy's own"),
        _REWARD,
        Argument("live_scores", "false", "Publish scores while the robot moves"),
        Argument("params_file", "", "A ROS parameter file for the policy and reward nodes"),
    ),
    "record": (*_EVERYWHERE, *_ROBOT),
    "replay": (
        *_EVERYWHERE,
        Argument("bag", None, "An episode's id, or the path of a bag"),
        _REWARD,
        Argument("rate", "1.0", "Playback speed"),
    ),
}


def is_meant_for(kind: str, name: str) -> bool:
    """Whether `name` is one of this graph's arguments, or looks like a slip for one."""
    known = [argument.name for argument in ARGUMENTS[kind]]
    return bool(difflib.get_close_matches(name.partition(".")[0], [*known, "target"], cutoff=0.8))


def build_graph(kind: str, given: Arguments) -> Graph:
    """Everything that can be checked is checked here, before any driver starts."""
    defaults = {argument.name: argument.default or "" for argument in ARGUMENTS[kind]}
    for name in given:
        if name not in defaults and not (kind == "rollout" and name.startswith(TARGET_PREFIX)):
            raise UserError(f'{kind} has no argument "{name}". ' + choices(name, defaults))
    arguments = {**defaults, **given}
    namespace = arguments["namespace"].strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise UserError(f'"{namespace}" cannot be a namespace. Use letters, digits and "_", starting with a letter.')
    project = Project.open(arguments["project"])
    if kind == "replay":
        return Graph(namespace, [_replay(project, arguments)])
    robot, drivers = project.robot(arguments["robot"]), _flag(arguments, "drivers")

    def node(package: str, executable: str, name: str = "", file: str = "", /, **parameters: object) -> NodeSpec:
        everyone = {"project": str(project.root), "robot": arguments["robot"]}
        return NodeSpec(package, executable, name or f"fpl_{executable}", everyone | parameters, file)

    nodes = [node("fpl_robot", "camera", f"fpl_camera_{camera}", camera=camera) for camera in robot.cameras]
    nodes.append(node("fpl_robot", "recorder"))
    nodes += _rollout(project, arguments, node) if kind == "rollout" else [node("fpl_robot", "teleop")]
    if drivers and robot.simulated:
        nodes.append(node("fpl_sim", "simulator", "fpl_sim", seed=int(_number(arguments, "seed", r"\d{1,18}"))))
    return Graph(namespace, nodes, robot if drivers and not robot.simulated else None)


def _rollout(project: Project, arguments: Arguments, node: Callable[..., NodeSpec]) -> list[NodeSpec]:
    steering = {name: value for name, value in arguments.items() if name.startswith(TARGET_PREFIX)}
    steered = bool(steering or arguments[PROFILE])
    steering |= {name: arguments[name] for name in (PROFILE, GUIDANCE) if arguments[name]}
    wanted, policy, reward = Steering().changed(project, steering), arguments["policy"], arguments["reward"]
    if not is_address(policy) and (policy or steered):
        wanted.resolve(policy_card(project, policy).spec)
    live = {"live": True} if _flag(arguments, "live_scores") else {}
    if reward or live:
        project.models.find("reward", reward)
    file = arguments["params_file"] and str(Path(arguments["params_file"]).expanduser().resolve(strict=True))
    if file:
        check_parameter_file(Path(file), arguments["namespace"])
    return [
        node("fpl_robot", "executor"),
        node("fpl_robot", "episode"),
        node("fpl_policy", "policy", "", file, **({"policy": policy} if policy else {}), **steering),
        node("fpl_reward", "reward", "", file, **({"reward": reward} if reward else {}), **live),
    ]


def _replay(project: Project, arguments: Arguments) -> NodeSpec:
    parameters = {"project": str(project.root), "bag": arguments["bag"], "reward": arguments["reward"]}
    rate = float(_number(arguments, "rate", r"\d*\.?\d+"))
    return NodeSpec("fpl_bringup", "replay", "fpl_replay", {**parameters, "rate": rate})


def _flag(arguments: Arguments, name: str) -> bool:
    if arguments[name].lower() not in ("true", "false"):
        raise UserError(f'{name} must be true or false, not "{arguments[name]}".')
    return arguments[name].lower() == "true"


def _number(arguments: Arguments, name: str, pattern: str) -> str:
    if not re.fullmatch(pattern, arguments[name]):
        raise UserError(f'{name} cannot be "{arguments[name]}". Give a number that is not negative.')
    return arguments[name]
