import numpy as np
import pytest

from tests.data.making import EPOCH, bring_in, camera, joints, ns, pose, run, shown_times, ticks, write_mcap

MONTHS = 270 * 86400


def assert_in_step(episode, start=0.0):
    """Pictures and joints tell the same time as the steps."""
    np.testing.assert_allclose(shown_times(episode.frames["exterior"]), start + episode.times, atol=0.06)
    np.testing.assert_allclose(episode.joints, [pose(start + time) for time in episode.times], atol=1e-8)


@pytest.mark.parametrize("offset", [0, -MONTHS])
def test_sound_stamps_undo_a_cameras_delay_even_months_from_the_bags_times(imported, offset):
    stamp = lambda t: ns(t + offset)  # noqa: E731
    episode = imported(camera(stamp=stamp, delay=0.2) + joints(stamp=stamp))

    assert (episode.info.clock, episode.info.flags, len(episode)) == ("header stamps", (), 31)
    assert_in_step(episode)


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        (lambda t: 0, "are zero"),
        (lambda t: 0 if t == 0 else ns(t), "are zero"),
        (lambda t: 0 if t == 1 else ns(t), "are zero"),
        (lambda t: ns(0), "are frozen"),
        (lambda t: ns(min(t, 1)), "are frozen"),
        (lambda t: ns(t + 1.5 * (t > 1.7)), "jump"),
        (lambda t: ns(t - 1.5 * (t > 1)), "jump"),
        (lambda t: ns(t - MONTHS), "apart"),
        (lambda t: ns(t + 0.6), "0.6 s apart"),
    ],
)
def test_unsound_stamps_give_way_to_receive_times_and_no_frame_is_lost(imported, stamp, cause):
    episode = imported(camera(stamp=stamp) + joints())

    assert (episode.info.clock, len(episode)) == ("receive times", 31)
    assert "/camera/image/compressed" in episode.info.flags[0] and cause in episode.info.flags[0]
    assert_in_step(episode)


def test_messages_from_before_the_simulated_clock_started_are_left_out(imported):
    early = [(0, topic, message) for _, topic, message in joints(times=[0, 0], stamp=lambda t: 0)]
    episode = imported(early + camera() + joints())
    assert episode.info.duration_s == 2
    assert_in_step(episode)


def test_a_simulation_that_starts_at_zero_keeps_its_first_step(imported):
    stamp = lambda t: ns(t) - EPOCH  # noqa: E731
    episode = imported([(time - EPOCH, *rest) for time, *rest in camera(stamp=stamp) + joints(stamp=stamp)])
    assert (len(episode), episode.info.flags) == (31, ())


def test_a_time_decades_away_names_its_topic_and_a_range_that_works(refused, imported):
    messages = camera(times=[*ticks(2, 15), 1e9], stamp=lambda t: 0)
    line = refused(messages)
    assert "/camera/image/compressed is silent for" in line and "--range 0.00:2.00." in line
    assert len(imported(messages, spans=[(0, 2)])) == 31


def test_an_overlong_bag_is_refused_with_the_cure(refused):
    assert "limit of 3600 s for an episode. Cut it with --range" in refused(joints(times=ticks(3700, 0.55)))


def test_a_slow_or_stuttering_camera_is_flagged_with_its_rate_and_gap(imported):
    slow = imported(camera(times=ticks(2, 1)) + joints())
    stuttering = imported(camera(times=[*ticks(1, 15), *ticks(2, 15, start=1.6)]) + joints())

    assert slow.info.flags == ("/camera/image/compressed was recorded at only 1.0 Hz",)
    assert stuttering.info.flags == ("/camera/image/compressed is silent for 0.6 s from 1.0 s",)


def test_a_camera_that_stops_early_ends_the_episode_unless_most_would_be_lost(imported, refused):
    arm = joints(times=ticks(8, 15))
    episode = imported(camera(times=ticks(5, 15)) + arm)

    assert (episode.info.duration_s, episode.info.flags[0][:26]) == (5, "the last 3.0 s are left ou")
    assert "/camera/image/compressed runs only from 0.0 to 1.0 s of 8.0 s" in refused(camera(times=ticks(1, 15)) + arm)


def test_messages_stored_out_of_order_are_sorted_but_two_runs_are_not_mixed(project, tmp_path):
    messages = camera() + joints()
    np.random.default_rng(0).shuffle(messages)
    episodes, faults = bring_in(
        project, write_mcap(tmp_path / "a.mcap", messages), write_mcap(tmp_path / "b.mcap", joints() + joints())
    )
    assert_in_step(episodes[0])
    assert "clock goes back 2.0 s" in faults[0]


def test_ranges_cut_a_bag_into_episodes_that_stay_on_one_side_of_the_split(project, tmp_path):
    bag = write_mcap(tmp_path / "long.mcap", camera(times=ticks(6, 15)) + joints(times=ticks(6, 30)), chunk_size=2000)
    command = "import", bag, "--project", project.root, "--json", "--range", "0:2", "--range", "4-5.0"
    first, again = run(*command), run(*command, "--range", "10:12", status=2)
    episodes = [project.episodes.load(result["id"]) for result in first]

    assert [result["new"] for result in first + again] == [True, True, False, False]
    assert [(len(e), e.info.span) for e in episodes] == [(31, (0, 2)), (16, (4, 5))]
    assert len({episode.info.recording for episode in episodes}) == 1
    assert_in_step(episodes[1], start=4)
