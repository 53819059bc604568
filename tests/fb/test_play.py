"""From play in the simulator to a steered arm, by the commands of docs/play.md."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from benchmarks.fb.franka import through_the_nodes
from fpl_bringup.cli.main import app
from fpl_core.actions import DROID, Observation, Plan
from fpl_core.cell.kinematics import tool_pose
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.profiles import resolve_profile
from fpl_core.project import Project
from fpl_policy.answering import Answerer, StockClients
from fpl_policy.fb.eyes import Eyes
from fpl_policy.fb.states import Track
from fpl_policy.loading import load_policy, policy_card
from fpl_policy.remote import RemotePolicy
from fpl_policy.server import listen, serving
from fpl_sim.play import REGIONS
from tests.support import HOME, make_episode

AT_HOME = Observation("", {}, HOME, 0.0)
TRAIN = "policy", "train", "--model", "fb"
BRIEFLY = "--pretraining-steps", 2, "--steps", 0


def run(project, *arguments):
    """In this process, which has torch loaded already."""
    words = [*map(str, arguments), "--project", str(project.root)]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def run_json(project, *arguments):
    return json.loads(run(project, *arguments, "--json"))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("play"))
    run(project, "sim", "play", "--episodes", 50)
    run(project, "sim", "judge", "--pairs", 50)
    run(project, *TRAIN, "--name", "reach", "--pretraining-steps", 500, "--steps", 300)
    return project


@pytest.fixture
def copied(played, tmp_path):
    return Project.open(shutil.copytree(played.root, tmp_path / "copied"))


@pytest.fixture(scope="module")
def policy(played):
    return load_policy(played, "reach")


def heading(policy, **profile):
    """The direction in which the tool sets off from home."""
    return tool_pose(HOME + 0.1 * policy.act(AT_HOME, profile)[:4, :7].mean(axis=0))[:3, 3] - tool_pose(HOME)[:3, 3]


@pytest.mark.parametrize("region", REGIONS)
def test_one_fine_tuning_serves_every_axis(played, region):
    assert run_json(played, "sim", "reach", region, "--rollouts", 2)["distance"] < 0.17  # All start beyond 0.2.


def test_weights_mix_reverse_and_slow(policy):
    assert heading(policy, left=1)[1] > 0 > heading(policy, right=1)[1]
    assert heading(policy, left=-1)[1] < 0
    assert heading(policy, left=1)[0] < heading(policy, left=1, ahead=2)[0]
    np.testing.assert_allclose(
        policy.act(AT_HOME, {"left": 0.1})[0, :7], policy.act(AT_HOME, {"left": 5})[0, :7] / 10, atol=1e-5
    )


@pytest.mark.parametrize("profile", [{}, {"left": 0.0}])
def test_without_a_target_the_arm_and_the_gripper_stay_as_they_are(policy, profile):
    assert not policy.act(AT_HOME, profile).any()
    gripping_something_wide = policy.act(replace(AT_HOME, gripper=0.3), profile)
    assert not gripping_something_wide[:, :7].any() and gripping_something_wide[:, 7].all()
    opening = replace(AT_HOME, gripper=0.3, plan=Plan(np.tile([*[0.2] * 7, 0.0], (8, 1)), 2))
    assert not policy.act(opening, profile).any()


def test_a_chunk_carries_on_from_the_plan_and_keeps_to_the_recorded_range(played, policy):
    plan = Plan(np.full((8, 8), 0.01), 2)
    chunk = policy.act(replace(AT_HOME, joints=HOME + 1, plan=plan), {"left": 5})
    recorded = np.concatenate([played.episodes.load(name).actions for name in played.episodes.ids()])

    np.testing.assert_array_equal(chunk[:2], plan.actions[:2])
    assert 0.05 < np.abs(chunk[2:]).max() <= np.abs(recorded).max()


@pytest.mark.parametrize("target", ["p90", 6, "nan"])
def test_a_target_must_be_a_weight(policy, target):
    with pytest.raises(UserError, match=r"Give a weight from -5\.0 to 5\.0, or any"):
        resolve_profile("reach", policy.spec.axes, {"left": target})


def test_the_vectors_rank_episodes_as_the_oracle_would(played):
    ranked = run_json(played, "policy", "rank", "--axis", "right")
    z, truth = zip(
        *((row["z"]["right"], played.episodes.info(row["episode"]).truth["right"]) for row in ranked), strict=True
    )

    assert len(z) == 50 and list(z) == sorted(z, reverse=True)
    assert np.corrcoef(z, truth)[0, 1] > 0.8


def test_a_served_policy_gives_the_same_actions(played, policy):
    answerer = Answerer(policy_card(played, "reach"), policy, StockClients())
    with listen("127.0.0.1", 0) as listener, serving(answerer, listener) as (address, _):
        remote = RemotePolicy(address)
        assert remote.spec.axes == policy.spec.axes
        np.testing.assert_allclose(remote.act(AT_HOME, {"left": -3}), policy.act(AT_HOME, {"left": -3}))
        remote.close()


def test_it_drives_the_arm_through_the_nodes(copied):
    assert through_the_nodes(copied, "reach", "left") < 0.17  # Home is 0.25 m away.


def test_pretraining_is_kept_until_it_is_outgrown(copied):
    (first,) = copied.models.names("pretraining")
    copied.episodes.add(make_episode("short", steps=20, simulated=False))
    again = run_json(copied, *TRAIN, "--steps", 2, "--axis", "left", "--imitation", 2)
    assert again["model"]["pretraining"] == first and [axis["slug"] for axis in again["axes"]] == ["left"]
    assert not again["simulated"] and again["training"]["imitation"] == 2

    run(copied, *TRAIN, *BRIEFLY, "--axis", "left")
    copied.episodes.add(make_episode("long", steps=4000, cameras=()))
    run(copied, *TRAIN, *BRIEFLY, "--axis", "left")
    assert len(copied.models.names("pretraining")) == 3


def test_an_axis_that_states_do_not_predict_is_left_out(copied):
    both_ways = [
        Judgement(episode_a=j.episode_a, episode_b=j.episode_b, axis="luck", winner=winner, annotator="script")
        for j in copied.judgements.all()[:30:3]
        for winner in ("a", "b")
    ]
    copied.judgements.add(both_ways)
    assert [axis["slug"] for axis in run_json(copied, *TRAIN, "--steps", 0)["axes"]] == sorted(REGIONS)


def test_mistakes_are_refused_before_any_pretraining(copied, project):
    project.episodes.add(make_episode())
    with pytest.raises(UserError, match="needs 5 judgements"):
        run(project, *TRAIN)
    with pytest.raises(UserError, match='Did you mean "left"'):
        run(copied, *TRAIN, "--afresh", "--axis", "lefft")
    assert not project.models.names("pretraining") and len(copied.models.names("pretraining")) == 1


def test_recordings_are_brought_to_one_rate_and_cut_at_gaps():
    info = EpisodeInfo(id="a", recording="a", task="", source="bag", action_space=DROID)

    def runs(times):
        return [list(steps) for steps in Track(info, times, times, times).runs()]

    jittery = np.arange(30) / 15 + np.random.default_rng(0).uniform(-0.01, 0.01, 30)

    assert runs(jittery)[0][:29] == list(range(29))
    assert runs(np.array([0, 1, 2, 3, 4, 60, 61, 62]) / 30) == [[0, 2, 4], [5, 7]]


def test_frozen_image_features_join_the_state_and_travel_with_the_policy(project, tmp_path, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=24, patch_size=8)
    Dinov2Model(config).save_pretrained(encoder := tmp_path / "encoder")
    (encoder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    for number in range(7):
        project.episodes.add(make_episode(f"e{number}", steps=8, seed=number))
    pairs = [{"episode_a": "e0", "episode_b": f"e{number}"} for number in range(1, 7)]
    project.judgements.add([Judgement(**pair, axis="tidy", winner="a", annotator="script") for pair in pairs])
    run(project, *TRAIN, *BRIEFLY, "--encoder", encoder, "--axis", "tidy")
    shutil.rmtree(encoder)

    policy, frames = load_policy(project, None), project.episodes.load("e0").frames
    one, other = (replace(AT_HOME, frames={camera: frames[camera][step] for camera in frames}) for step in (0, 1))
    assert np.abs(policy.act(one, {"tidy": 1}) - policy.act(other, {"tidy": 1})).max() > 1e-3
    monkeypatch.delattr(Eyes, "see")  # The features of these episodes are cached.
    assert len(run_json(project, "policy", "rank")) == 7
