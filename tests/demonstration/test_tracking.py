"""Objects' poses, from a bag and while recording."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from fpl_bringup.running.graph import NodeSpec
from fpl_bringup.running.processes import Processes
from fpl_core import names
from fpl_core.bags.messages import build, header
from fpl_core.cell.objects import POSE
from fpl_core.cell.robot import load_robot
from fpl_core.cell.tracking import Tracking
from fpl_core.errors import UserError
from fpl_core.steps import Frame, Step
from fpl_reward.live import LiveScores
from fpl_reward.scoring import Scoring
from fpl_robot.recorder import Recorder
from tests.data.making import bring_in, joints, ns, ticks, write_ros1, write_rosbag2
from tests.demonstration.showing import show
from tests.robot.test_recorder import START, feed
from tests.support import HOME, be_patient, new_namespace

TRACKED = load_robot("sim", {"sim": {"pose_topics": {"laptop": "laptop/pose"}}})


def pose(x, time=0.0, frame="fr3_link0"):
    point, turn = (
        build("geometry_msgs/msg/Point", x, 0.2, 0.0),
        build("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0),
    )
    return build(POSE, header(ns(time), frame), build("geometry_msgs/msg/Pose", point, turn))


def poses(x=lambda t: t / 4, **fields):
    return [(ns(t), "/cell/laptop/pose", pose(x(t), t, **fields)) for t in ticks(2, 15)]


@pytest.mark.parametrize("write", [write_rosbag2, write_ros1])
def test_a_bag_gives_the_place_of_an_object_at_each_step_and_holds_it_while_lost(project, tmp_path, write):
    bag = write(tmp_path / "take.bag", joints() + poses(lambda t: np.nan if 1.01 < t < 1.5 else t / 4))
    (episode,), _ = bring_in(project, bag, robot=TRACKED)
    seen_at = np.where((episode.times > 1.01) & (episode.times < 1.5), 1.0, episode.times)
    assert episode.info.state_names == ("laptop.x", "laptop.y", "laptop.z")
    np.testing.assert_allclose(episode.state[:, 0], seen_at / 4, atol=1e-6)


def test_poses_in_another_frame_are_refused_and_absent_ones_flagged(project, tmp_path):
    bags = [
        write_rosbag2(tmp_path / name, joints() + more) for name, more in {"a": poses(frame="camera"), "b": []}.items()
    ]
    (episode,), (fault,) = bring_in(project, *bags, robot=TRACKED)
    assert 'in the frame "camera", not in "fr3_link0"' in fault
    assert episode.state is None and "of laptop on laptop/pose" in episode.info.flags[0]


def test_the_recorder_waits_for_a_pose_stores_it_and_flags_its_loss(project):
    recorder = Recorder(project, TRACKED)
    feed(recorder, [0])
    with pytest.raises(UserError, match="of laptop arrives on laptop/pose"):
        recorder.start(START)
    recorder.tracking.on_pose(START, "laptop", pose(0.3, frame="camera"))
    with pytest.raises(UserError, match='frame "camera"'):
        recorder.start(START)
    recorder.tracking.on_pose(START, "laptop", pose(0.3))
    name = recorder.start(START)
    feed(recorder, [1])
    recorder.tracking.on_pose(START, "laptop", pose(0.4))
    feed(recorder, range(2, 46))
    assert recorder.keep().flags == ("a gap of 3.00 s in laptop/pose",)
    assert project.episodes.load(name).state[:3, 0].tolist() == [0.3, 0.4, 0.4]


def test_live_scores_follow_the_tracked_object_as_the_final_ones_do(taught):
    scoring, tracking, shown = Scoring(taught), Tracking(TRACKED.pose_topics, "fr3_link0"), show("new", 30)
    places = np.linspace([0.3, 0.2, 0.0], [0.6, 0.2, 0.0], len(shown))
    episode, live = replace(shown, times=shown.times * 3, state=places), LiveScores(scoring, TRACKED, tracking)
    for camera in TRACKED.cameras:
        live.on_frame(Frame(camera, 0.0, b""))
    steps = [
        Step(time, arm, 0.0, "new", executed=np.zeros(8))
        for time, arm in zip(episode.times, episode.joints, strict=True)
    ]
    assert not live.on_step(steps[0])
    for step, place in zip(steps, places, strict=True):
        tracking.on_pose(step.time, "laptop", pose(place[0]))
        live.on_step(step)
    (final,), (unmoved,) = scoring.score([episode]), scoring.score([replace(episode, state=places[[0] * len(places)])])

    np.testing.assert_allclose(live.scores()[0].trace.values, final.trace.values, atol=1e-4)
    assert abs(final.raw - unmoved.raw) > 1e-2


def test_live_scores_are_refused_where_nothing_tracks_an_object_of_the_model(taught):
    with pytest.raises(UserError, match=r"where laptop is.*pose_topics"):
        LiveScores(Scoring(taught), load_robot("sim"), Tracking({}, "fr3_link0"))


def test_the_node_says_that_it_waits_for_a_pose_and_then_scores_live(copy):
    from geometry_msgs.msg import PoseStamped
    from sensor_msgs.msg import CompressedImage

    from benchmarks.robot.rig import wait_until
    from fpl_bringup.nodes.client import connected
    from fpl_core.nodes.convert import step_to_message
    from fpl_msgs.msg import ControlStep, Scores

    project, processes = be_patient(copy, pose_topics=TRACKED.pose_topics), Processes(new_namespace())
    heard, times, laptop = [], itertools.count(), PoseStamped()
    laptop.header.frame_id = "fr3_link0"
    try:
        processes.start(NodeSpec("fpl_reward", "reward", "fpl_reward", {"project": str(project.root), "live": True}))
        with connected(processes.namespace) as client:
            client.wait_for(["fpl_reward"], check=processes.check)
            assert "of laptop arrives on laptop/pose" in client.health["fpl_reward"].message
            node = client.node
            node.create_subscription(Scores, names.LIVE_SCORES, heard.append, 1)
            cameras = [node.create_publisher(CompressedImage, names.camera_stream(c), 1) for c in TRACKED.cameras]
            tracker = node.create_publisher(PoseStamped, "laptop/pose", 1)
            steps = node.create_publisher(ControlStep, names.STEPS, 1)

            def tick():
                tracker.publish(laptop)
                for camera in cameras:
                    camera.publish(CompressedImage())
                steps.publish(step_to_message(Step(next(times), HOME, 0.0, "new", executed=np.zeros(8))))

            node.create_timer(0.5, tick)
            wait_until(lambda: heard, 240)
    finally:
        processes.stop()
    assert heard[0].episode == "new" and np.isfinite(heard[0].scores[0].raw)
