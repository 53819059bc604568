import shutil

import numpy as np
import pytest

from fpl_core.pictures.frame_cache import FOLDER, FrameCache
from fpl_core.pictures.images import prepare_image
from tests.support import make_episode

CAMERAS, SIZE, STEPS = ("wrist", "exterior"), 16, 6
EPISODE_BYTES = STEPS * len(CAMERAS) * SIZE * SIZE * 3


@pytest.fixture
def episodes(project):
    made = [make_episode(f"e{seed}", STEPS, seed) for seed in range(4)]
    for episode in made:
        project.episodes.add(episode)
    return made


def open_cache(project, episodes, **options):
    return FrameCache(project, [episode.info for episode in episodes], CAMERAS, SIZE, **options)


def assert_serves(cache, episodes):
    which, steps = np.divmod(np.random.default_rng(0).permutation(len(episodes) * STEPS), STEPS)
    expected = [
        [prepare_image(episodes[index].frames[camera][step], SIZE) for camera in CAMERAS]
        for index, step in zip(which, steps, strict=True)
    ]
    np.testing.assert_array_equal(cache.take(which, steps), expected)


def cached(project):
    return {file.name: file.stat().st_size for file in (project.cache / FOLDER).iterdir()}


@pytest.mark.parametrize("room", [0, 2.5, 4])
def test_samples_are_the_prepared_frames_however_few_fit(project, episodes, room):
    assert_serves(open_cache(project, episodes, limit_bytes=int(room * EPISODE_BYTES)), episodes)
    assert sum(cached(project).values()) == int(room) * EPISODE_BYTES


def test_a_warm_cache_never_opens_an_episode(project, episodes):
    open_cache(project, episodes)
    shutil.rmtree(project.episodes.folder)
    assert_serves(open_cache(project, episodes), episodes)


def test_other_episodes_make_way(project, episodes):
    open_cache(project, episodes[:2], limit_bytes=3 * EPISODE_BYTES)
    before = cached(project)
    assert_serves(open_cache(project, episodes[2:], limit_bytes=3 * EPISODE_BYTES), episodes[2:])
    assert (len(cached(project)), len(before.keys() & cached(project))) == (3, 1)


def test_the_cache_may_be_deleted_during_training(project, episodes):
    cache = open_cache(project, episodes)
    shutil.rmtree(project.cache)
    assert_serves(cache, episodes)


def test_a_step_past_the_end_is_refused(project, episodes):
    with pytest.raises(IndexError):
        open_cache(project, episodes).take([0], [STEPS])
