"""Finding the cameras, the arm, the gripper and the commands among a bag's topics."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from fpl_core.actions import ARM_JOINTS
from fpl_core.bags.messages import JOINT_STATE, JOINT_TRAJECTORY
from fpl_core.bags.records import ENCODINGS, PICTURES, unreadable
from fpl_core.cell.objects import POSE
from fpl_core.cell.robot import SHIPPED_ROBOTS, Gripper, load_robot
from fpl_core.errors import UserError, choices
from fpl_core.readers.cameras import chosen_cameras, guess_cameras, named, only
from fpl_core.readers.source import ImportOptions
from fpl_core.readers.survey import NUMBERS, Survey, Values

_NOT_MEASURED = re.compile("command|cmd|target|desired|goal|action|leader|gello|torque|external", re.IGNORECASE)
_FINGER = re.compile("finger|gripper|knuckle|jaw", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,3})(\D*)")


@dataclass(frozen=True, slots=True)
class Topics:
    cameras: Mapping[str, str]
    joint_topic: str | None
    joints: tuple[str, ...]
    is_arm: bool
    """Whether `joints` are a seven-joint arm in order. Any others are kept as named state."""
    gripper_topic: str | None
    gripper: Gripper | None
    command_topic: str | None
    grip_topic: str | None
    """Where the gripper was told to close."""
    poses: Mapping[str, str]
    """The topic of each tracked object."""
    flags: tuple[str, ...]


def choose_topics(survey: Survey, options: ImportOptions) -> Topics:
    """The user's choices come first, then the robot config's names in any namespace, then the only candidate."""
    cameras = _cameras(survey, options)
    states = {name: stream for name, stream in survey.values(JOINT_STATE).items() if stream.joints}
    measured = {name: stream for name, stream in states.items() if not _NOT_MEASURED.search(name)}
    if options.joint_topic:
        topic = _must_find("--joint-topic", options.joint_topic, states)
        joint_topic, joints, is_arm = _joints({topic: states[topic]}, options)
    else:
        joint_topic, joints, is_arm = _joints(measured, options)
    if not cameras and not joint_topic:
        raise UserError(_nothing_to_read(survey))
    gripper_topic = gripper = command_topic = None
    foreign = [s for s in survey.streams.values() if s.count and s.topic.encoding not in ENCODINGS]
    flags = [unreadable(s.name, s.topic.encoding) for s in foreign if s.kind in (*PICTURES, JOINT_STATE)]
    if is_arm and joint_topic:
        gripper_topic, gripper = _gripper(states if options.gripper_topic else measured, joints, options)
        command_topic = _command(survey, joints, options)
        fingers = [joint for stream in measured.values() for joint in stream.joints if _FINGER.search(joint)]
        if not gripper and (fingers or command_topic):
            flags.append(
                f"no known gripper among {', '.join(dict.fromkeys(fingers)) or 'the joints'}, and so no actions; "
                "name it with --gripper JOINT=OPEN:CLOSED"
            )
            command_topic = None
    grip_topic = named(options.robot.gripper.teleop_topic, survey.values(*NUMBERS)) if command_topic else None
    tracked = options.robot.pose_topics if is_arm else {}
    poses = {name: found for name, wanted in tracked.items() if (found := named(wanted, survey.poses()))}
    flags += [f"no {POSE} of {name} on {wanted}" for name, wanted in tracked.items() if name not in poses]
    return Topics(
        cameras, joint_topic, joints, is_arm, gripper_topic, gripper, command_topic, grip_topic, poses, tuple(flags)
    )


def _nothing_to_read(survey: Survey) -> str:
    streams = [stream for stream in survey.streams.values() if stream.count]
    if foreign := next((stream for stream in streams if stream.topic.encoding not in ENCODINGS), None):
        return unreadable(foreign.name, foreign.topic.encoding)
    if broken := next((stream for stream in streams if stream.bad), None):
        return f"no message on {broken.name} can be read: {broken.fault}."
    if not (found := ", ".join(sorted(stream.name for stream in streams)[:8])):
        return "it holds no messages. Check the recorder's topic names and QoS."
    return f"there is no colour camera and no joint state, only {found}. `fpl inspect` shows more."


def _must_find(option: str, name: str, topics: Collection[str]) -> str:
    if not (topic := named(name, topics)):
        raise UserError(f"{option} {name} is not a topic with those joints. " + choices(name, topics))
    return topic


def _several(what: str, candidates: Collection[str], option: str) -> UserError:
    return UserError(
        f"Several {what} could be meant: {', '.join(sorted(candidates))}. Choose with `fpl import {option}`."
    )


def _cameras(survey: Survey, options: ImportOptions) -> dict[str, str]:
    streams = [stream for stream in survey.pictures().values() if stream.received and not stream.depth]
    streams.sort(key=lambda stream: -len(stream.received))
    names = [stream.name for stream in streams]
    if options.cameras:
        return chosen_cameras(names, options.cameras)
    chosen = {name: topic for name, camera in options.robot.cameras.items() if (topic := named(camera.topic, names))}
    if len(chosen) == len(options.robot.cameras):
        return chosen
    # Beside videos, a single picture is no camera; beside a colour camera, a grey one is for infrared or tracking.
    streams = [stream for stream in streams if not re.search("depth|disparity", stream.name.rpartition("camera")[2])]
    streams = [stream for stream in streams if stream.count > 1] or streams
    ranks = dict.fromkeys(chosen.values(), 0) | {s.name: 1 + s.grey for s in streams if s.name not in chosen.values()}
    guessed = guess_cameras(ranks, ranks.__getitem__)
    return {camera: topic for camera, topic in guessed.items() if topic not in chosen.values()} | chosen


def _joints(streams: Mapping[str, Values], options: ImportOptions) -> tuple[str | None, tuple[str, ...], bool]:
    if options.joints and "," in options.joints:
        wanted = tuple(dict.fromkeys(name.strip() for name in options.joints.split(",")))
        found = {topic: [wanted] for topic, stream in streams.items() if set(wanted) <= set(stream.joints)}
    else:
        found = {topic: arms for topic, stream in streams.items() if (arms := _arms(stream.joints, options))}
    is_arm = bool(found)
    if not found:
        others = {topic: _starting(stream.joints, options.joints) for topic, stream in streams.items()}
        found = {topic: [tuple(sorted(names))] for topic, names in others.items() if names}
        found = {topic: found[topic] for topic in found if not all(map(_FINGER.search, found[topic][0]))} or found
    if not found and options.joints:
        seen = "; ".join(f"{topic} has {', '.join(stream.joints[:12])}" for topic, stream in streams.items())
        raise UserError(f"--joints {options.joints} matches nothing: {seen or 'there are no joint states'}.")
    if not found:
        return None, (), False
    if is_arm and len(every := {arm for each in found.values() for arm in each}) > 1:
        raise _several("arms", [f"{arm[0]} to {arm[-1]}" for arm in every], "--joints PREFIX")
    topic = _drivers_own(options.robot.arm.state_topic, found)
    if not topic:
        raise _several("joint topics", found, "--joint-topic TOPIC")
    return topic, found[topic][0], is_arm and len(found[topic][0]) == ARM_JOINTS


def _drivers_own(configured: str, topics: Collection[str]) -> str | None:
    """A bare `joint_states` beside another topic is a merged copy, which goes on when the driver is gone."""
    own = [topic for topic in topics if topic.strip("/") != "joint_states"]
    return named(configured, topics) or only(topics) or only(own)


def _starting(names: list[str], prefix: str | None) -> list[str]:
    return [name for name in names if name.startswith(prefix or "")]


def _arms(names: list[str], options: ImportOptions) -> list[tuple[str, ...]]:
    """Each family of exactly seven joints that differ only in a running number."""
    names = _starting(names, options.joints)
    if set(options.robot.arm.joints) <= set(names):
        return [options.robot.arm.joints]
    families: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in names:
        if not _FINGER.search(name) and (match := _LAST_NUMBER.fullmatch(name[-200:])):
            families[match[1], match[3]][int(match[2])] = name
    runs = ([*range(first, first + ARM_JOINTS)] for first in (0, 1))
    return [tuple(family[n] for n in run) for run in runs for family in families.values() if sorted(family) == run]


def _gripper(
    streams: Mapping[str, Values], arm: tuple[str, ...], options: ImportOptions
) -> tuple[str | None, Gripper | None]:
    if options.gripper_topic:
        topic = _must_find("--gripper-topic", options.gripper_topic, streams)
        streams = {topic: streams[topic]}
    joints = list(dict.fromkeys(joint for stream in streams.values() for joint in stream.joints))
    known = [options.robot.gripper, *(load_robot(name).gripper for name in SHIPPED_ROBOTS)]
    if options.gripper:
        gripper = _stated_gripper(options.gripper, joints, known)
    else:
        found = {joint: model for joint in joints if (model := _known_gripper(joint, known))}
        prefix = re.sub(r"(joint)?_?\d+$", "", arm[0])
        joint = options.robot.gripper.joint if options.robot.gripper.joint in found else only(found)
        if not found:
            return None, None
        if not (joint := joint or only(_starting(list(found), prefix))):
            raise _several("grippers", found, "--gripper JOINT")
        gripper = found[joint]
    holding = [topic for topic, stream in streams.items() if gripper.joint in stream.joints]
    # A topic that merges the arm and the gripper may never get real finger values.
    holding = [topic for topic in holding if arm[0] not in streams[topic].joints] or holding
    if not (topic := _drivers_own(gripper.state_topic, holding) or named(options.joint_topic or "", holding) or ""):
        raise _several("gripper topics", holding, "--gripper-topic TOPIC")
    return topic, gripper


def _known_gripper(joint: str, known: list[Gripper]) -> Gripper | None:
    """A shipped or configured gripper under any prefix."""
    model = next((gripper for gripper in known if joint.endswith(gripper.joint.removeprefix("fr3_"))), None)
    return model.model_copy(update={"joint": joint}) if model else None


def _stated_gripper(text: str, joints: list[str], known: list[Gripper]) -> Gripper:
    joint, _, travel = text.partition("=")
    if joint not in joints:
        raise UserError(f'There is no joint "{joint}". ' + choices(joint, joints))
    if not travel and (gripper := _known_gripper(joint, known)):
        return gripper
    try:
        opened, closed = map(float, travel.split(":"))
    except ValueError:
        opened = closed = 0.0
    if opened == closed or not math.isfinite(opened - closed):
        raise UserError(f"--gripper needs the joint's open and closed positions, as in {joint}=0.04:0.")
    return known[0].model_copy(update={"joint": joint, "open": opened, "closed": closed})


def _command(survey: Survey, arm: tuple[str, ...], options: ImportOptions) -> str | None:
    def for_the_arm(*kinds: str) -> list[str]:
        return [topic for topic, stream in survey.values(*kinds).items() if set(arm) <= set(stream.joints)]

    either, trajectories = for_the_arm(JOINT_TRAJECTORY, JOINT_STATE), for_the_arm(JOINT_TRAJECTORY)
    if options.command_topic:
        return _must_find("--command-topic", options.command_topic, either)
    configured = named(options.robot.arm.command_topic, either) or named(options.robot.arm.teleop_topic or "", either)
    if not configured and len(trajectories) > 1:
        raise _several("command topics", trajectories, "--command-topic TOPIC")
    return configured or only(trajectories)
