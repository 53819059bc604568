"""Objects' poses, from a bag and while recording."""

import numpy as np
import pytest

from fpl_core.bags.messages import build, header
from fpl_core.errors import UserError
from fpl_core.objects import POSE
from fpl_core.robot import load_robot
from fpl_robot.recorder import Recorder
from tests.data.making import bring_in, joints, ns, ticks, write_ros1, write_rosbag2
from tests.robot.test_recorder import START, feed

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
