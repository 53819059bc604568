import subprocess
import sys

import numpy as np
import pytest

from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_sim.collect import collect, demonstrate
from fpl_sim.oracle import judge, judge_project
from fpl_sim.world import World
from tests.support import ROBOT, make_episode


def test_the_renderer_leaves_triton_able_to_load():
    pytest.importorskip("triton", reason="Triton comes only with torch's CUDA builds.")
    assert subprocess.run([sys.executable, "-c", "import fpl_sim.world, triton"]).returncode == 0


@pytest.mark.parametrize("joint", range(7))
def test_a_held_command_moves_a_joint_about_as_fast_as_on_droid(joint):
    droid_speeds = [1.51, 1.14, 1.51, 1.27, 1.49, 1.53, 1.30]
    world, action = World(ROBOT), 0.5 * np.eye(8)[joint]
    for _ in range(5):
        before = world.joints[joint]
        world.step(action)
    assert (world.joints[joint] - before) * 15 == pytest.approx(0.5 * droid_speeds[joint], rel=0.2)


def test_a_demonstration_depends_only_on_its_seed_and_index():
    world = World(ROBOT)
    first, other, again = (demonstrate(world, 3, index) for index in (0, 1, 0))

    assert first.frames == again.frames
    assert first.info.truth == again.info.truth != other.info.truth


def test_demonstrators_vary_and_sometimes_fail(demo):
    infos = [info for info in Project.open(demo.report.parent).episodes.infos() if info.source == "sim"]
    truth = {axis: np.array([info.truth[axis] for info in infos]) for axis in infos[0].truth}

    assert 0.7 < np.mean([info.outcome == "success" for info in infos]) < 1
    assert all(truth[f"{bowl}_bowl"].mean() > 0.15 for bowl in ("blue", "orange", "yellow"))
    assert truth["speed"].min() < 2 * truth["speed"].max()
    assert np.ptp(truth["care"]) > 0.1


def test_collecting_and_judging_again_adds_only_what_is_new(project):
    assert len(collect(project, 2, seed=0)) == 2
    assert collect(project, 3, seed=0) == ["sim-0-00002"]
    with pytest.raises(UserError, match="pairs to judge, not 10"):
        judge_project(project, 10, seed=0)


def test_the_oracle_calls_an_unnoticeable_difference_a_tie():
    a = make_episode("a", 1, truth={"speed": -3.0, "care": -0.05, "blue_bowl": 0.0}).info
    b = make_episode("b", 1, truth={"speed": -5.0, "care": -0.051, "blue_bowl": 1.0}).info
    assert {j.axis: j.winner for j in judge([(a, b)])} == {"speed": "a", "care": "tie", "blue bowl": "b"}
