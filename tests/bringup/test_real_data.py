"""Real recordings through the whole path, with the real SmolVLM2. This shows the path, not accuracy."""

import csv
import itertools
import json

import av
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer

from fpl_core.actions import Observation
from fpl_core.bags.messages import IMAGE, build, header, named_values, stock_types
from fpl_core.cell.robot import load_robot
from fpl_policy.loading import load_policy
from tests.support import fpl, fpl_json, public_data

SMOLVLM2 = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
DROID = load_robot("droid")
RANK = {"failure": 0, "suboptimal": 1, "success": 2}


def droid_messages(folder, episode):
    """One DROID episode as franka_ros2, the Robotiq driver and two ZED cameras would publish it."""
    rows = json.loads((folder / "annotation" / f"{episode}.json").read_text())
    time_of = lambda step: 1_700_000_000 * 10**9 + round(step * 1e9 / 15)  # noqa: E731
    for camera, video in (("exterior", 0), ("wrist", 2)):
        with av.open(folder / "videos" / episode / f"{video}.mp4") as container:
            for index, frame in enumerate(container.decode(video=0)):
                pixels, time = frame.to_ndarray(format="bgra"), time_of(3 * index)
                fields = header(time), frame.height, frame.width, "bgra8", 0, 4 * frame.width, pixels.ravel()
                yield time, DROID.cameras[camera].topic, build(IMAGE, *fields)
    for step, joints in enumerate(rows["observation.state.joint_position"]):
        time, knuckle = time_of(step), DROID.gripper.position(rows["observation.state.gripper_position"][step])
        target = np.array(joints) + 0.2 * np.array(rows["action.joint_velocity"][step])
        at_once, none = build("builtin_interfaces/msg/Duration", 0, 0), np.empty(0)
        point = build("trajectory_msgs/msg/JointTrajectoryPoint", target, np.zeros(7), none, none, at_once)
        command = build("trajectory_msgs/msg/JointTrajectory", header(0), list(DROID.arm.joints), [point])
        yield time, DROID.arm.state_topic, named_values(time, DROID.arm.joints[::-1], joints[::-1])
        yield time, DROID.gripper.state_topic, named_values(time, [DROID.gripper.joint], [knuckle])
        yield time, DROID.arm.command_topic, command


def write_bag(path, messages):
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connections = {}
        for time, topic, message in sorted(messages, key=lambda item: item[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(f"/{topic}", kind, typestore=stock_types())
            bag.write(connections[topic], time, stock_types().serialize_cdr(message, kind))


def test_real_recordings_are_imported_judged_scored_and_imitated(project, tmp_path):
    droid, clips, here = (
        public_data("episodes/droid"),
        public_data("preferences/robot_clips"),
        ("--project", project.root),
    )
    for episode in ("train/0", "val/199", "val/1799"):
        write_bag(tmp_path / "bags" / episode.replace("/", "_"), droid_messages(droid, episode))
    imported = fpl_json("import", tmp_path / "bags", clips, *here)
    assert [result["new"] for result in imported] == [True] * 26

    first = project.episodes.load(imported[0]["id"])
    rows = json.loads((droid / "annotation/train/0.json").read_text())
    np.testing.assert_array_equal(first.joints, rows["observation.state.joint_position"])
    np.testing.assert_allclose(first.actions[:, :7], rows["action.joint_velocity"], atol=1e-9)

    with (clips / "clips.csv").open() as file:
        graded = list(csv.DictReader(file))
    lines = [
        f"{a['file']},{b['file']},task success,{'a' if RANK[a['outcome']] > RANK[b['outcome']] else 'b'},outcomes,model"
        for a, b in itertools.combinations(graded, 2)
        if a["task"] == b["task"] and a["outcome"] != b["outcome"]
    ]
    (tmp_path / "outcomes.csv").write_text("\n".join(["episode_a,episode_b,axis,winner,annotator,method", *lines]))
    fpl("judgements", "import", tmp_path / "outcomes.csv", *here)
    options = "--steps", 3, "--batch-size", 2, "--period", 2, "--image-size", 64, "--no-hold-out"
    fpl("reward", "train", "--backbone", SMOLVLM2, *options, *here)
    scores = fpl_json("score", *here)
    assert len({score["episode"] for score in scores}) == 26
    assert all(len(score["trace"]) == len(score["times"]) >= 3 for score in scores)
    assert np.std([score["z"] for score in scores]) == pytest.approx(1, abs=0.01)

    card = fpl_json("policy", "train", "--model", "compact", "--steps", 200, "--batch-size", 32, *here)
    seen = Observation(
        "", {camera: frames[60] for camera, frames in first.frames.items()}, first.joints[60], first.gripper[60]
    )
    chunk = load_policy(project, None).act(seen, {})
    assert (card["training"]["episodes"], card["simulated"], chunk.shape) == (3, False, (16, 8))
    assert np.abs(chunk - first.actions[60:76])[:, :7].mean() < np.abs(first.actions[60:76, :7]).mean()
