import itertools

import pytest

from benchmarks.tiny_models import FAMILIES, save_tiny_vlm
from fpl_core.judgement import Judgement
from tests.support import make_episode


@pytest.fixture(scope="session")
def tiny_vlms(tmp_path_factory):
    return {family: str(save_tiny_vlm(family, tmp_path_factory.mktemp(family))) for family in FAMILIES}


@pytest.fixture
def judged(project):
    """Of e0 to e3, later episodes win on one axis and lose on the other."""
    for seed in range(4):
        project.episodes.add(make_episode(f"e{seed}", 12, seed))
    project.judgements.add(
        Judgement(episode_a=a, episode_b=b, axis=axis, winner=winner, annotator="script")
        for a, b in itertools.combinations(project.episodes.ids(), 2)
        for axis, winner in (("tidy", "b"), ("Quick", "a"))
    )
    return project
