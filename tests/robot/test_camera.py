import numpy as np
import pytest
from PIL import Image

from fpl_robot.camera import CameraStream


def kept(stamps, arrivals):
    stream = CameraStream(320, 1 / 15)
    return np.flatnonzero([stream.is_due(*times) for times in zip(stamps, arrivals, strict=True)])


@pytest.mark.parametrize("rate", [10, 15, 25, 29.97, 30, 60])
def test_any_driver_is_thinned_to_the_robots_rate(rate):
    times = 50 + np.arange(int(20 * rate)) / rate
    jittered = times + np.random.default_rng(0).uniform(-0.004, 0.004, len(times))
    assert len(kept(jittered, jittered)) == pytest.approx(20 * min(rate, 15), abs=1)


def test_frames_that_arrive_in_bursts_keep_their_spacing():
    stamps = 50 + np.arange(90) / 30
    assert set(np.diff(kept(stamps, np.ceil(stamps * 5) / 5))) == {2}


@pytest.mark.parametrize("stamp", [0.0, 7.0])
def test_zero_or_frozen_stamps_fall_back_to_arrival(stamp):
    assert len(kept([stamp] * 90, np.arange(90) / 30)) == 45


def test_only_the_same_picture_under_the_same_stamp_counts_as_repeated():
    stream, results = CameraStream(320, 1 / 15), []
    for arrival, (stamp, colour) in enumerate([(1, "red"), (1, "red"), (1, "blue"), (2, "blue")]):
        stream.is_due(stamp, arrival)
        results.append(stream.convert(Image.new("RGB", (1280, 720), colour)) is not None)
    assert results == [True, False, True, True]
