import io

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from PIL import Image
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import JointState

from fpl_core.bags.episode_bag import ACTIONS, JOINTS, camera_topic
from fpl_core.errors import UserError
from tests.support import make_episode


@pytest.fixture
def stored(project):
    episode = make_episode()
    project.episodes.add(episode)
    return episode, project.episodes.folder / "one"


def test_an_episode_comes_back_exactly(project, stored):
    episode, loaded = stored[0], project.episodes.load("one")

    assert loaded.info == episode.info
    assert loaded.frames == episode.frames
    np.testing.assert_allclose(loaded.times, episode.times, atol=1e-9)
    for column in ("joints", "gripper", "actions"):
        np.testing.assert_array_equal(getattr(loaded, column), getattr(episode, column))


def test_an_independent_reader_decodes_our_bags_from_their_own_schemas(stored):
    episode, folder = stored
    file = io.BytesIO((folder / "episode_0.mcap").read_bytes())
    reader = make_reader(file, decoder_factories=[DecoderFactory()])

    def on(topic):
        return [message for *_, message in reader.iter_decoded_messages(topics=[topic])]

    np.testing.assert_array_equal([message.position[:7] for message in on(JOINTS)], episode.joints)
    np.testing.assert_array_equal([message.position for message in on(ACTIONS)], episode.actions)
    assert on(JOINTS)[0].name[0] == "fr3_joint1"
    assert Image.open(io.BytesIO(bytes(on(camera_topic("wrist"))[3].data))).size == (64, 64)


def test_the_metadata_opens_the_bag_and_rclpy_reads_its_messages(stored):
    episode, folder = stored
    metadata = yaml.safe_load((folder / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    with Reader(folder) as reader:
        states = [deserialize_message(data, JointState) for on, _, data in reader.messages() if on.topic == JOINTS]

    assert (metadata["version"], metadata["message_count"]) == (8, 4 * len(episode))
    np.testing.assert_array_equal([state.position[:7] for state in states], episode.joints)


def test_an_episode_is_never_overwritten(project, stored):
    with pytest.raises(UserError, match="never overwritten"):
        project.episodes.add(make_episode(seed=1))
    assert project.episodes.load("one").frames == stored[0].frames


def test_a_half_copied_bag_is_an_error_and_not_a_short_episode(project, stored):
    file = stored[1] / "episode_0.mcap"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(UserError, match="incomplete"):
        project.episodes.load("one")


def test_sampling_by_seconds_always_includes_the_end():
    np.testing.assert_allclose(make_episode(steps=18).every(0.5).times * 15, [0, 8, 15, 17])
