"""The parameters and the score service, on real nodes with a trained project."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_srvs.srv import Trigger

from benchmarks.robot.rig import wait_until
from fpl_bringup.nodes.operating import running, wait_until_ready
from fpl_core import names
from fpl_core.errors import UserError
from fpl_core.nodes.convert import step_from_message
from fpl_core.project import Project
from fpl_msgs.msg import ControlStep, Scores
from fpl_policy.loading import policy_spec
from fpl_reward.scoring import Scoring
from tests.support import FPL, be_patient, new_namespace


@pytest.fixture(scope="module")
def project(demo, tmp_path_factory):
    copy = shutil.copytree(demo.report.parent, tmp_path_factory.mktemp("steering") / "project")
    return be_patient(Project.open(copy), envelope={"max_force": 99.0, "action_scale": 0.2})


@pytest.fixture(scope="module")
def client(project):
    (file := project.root / "parameters.yaml").write_text("/**/fpl_policy: {ros__parameters: {target: {care: 1}}}")
    arguments = {"project": str(project.root), "namespace": new_namespace(), "params_file": str(file)}
    with running("rollout", {**arguments, "target.speed": "p90", "guidance": "2"}) as (client, processes):
        wait_until_ready(client, processes)
        yield client


def parameters(client, *wanted):
    reply = client.call(GetParameters, "fpl_policy/get_parameters", names=wanted)
    return [parameter_value_to_python(value) for value in reply.values]


def test_targets_come_from_files_and_arguments_and_may_change_type(client):
    assert parameters(client, "target.care", "target.speed", "target.blue_bowl") == [1, "p90", "any"]
    assert float(*parameters(client, "guidance")) == 2
    for value in (0.5, "p10", 1, "any"):
        client.set_parameters("fpl_policy", {"target.care": value})
        assert parameters(client, "target.care") == [value]


def test_a_profile_sets_every_axis_at_once(client):
    client.set_parameters("fpl_policy", {"target.blue_bowl": 1.0})
    client.set_parameters("fpl_policy", {"profile": "careful"})
    assert parameters(client, "profile", "target.care", "target.blue_bowl") == ["careful", "p90", "any"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("target.sped", 1.0, 'Did you mean "speed"'),
        ("target.speed", float("nan"), "Give a z-score from"),
        ("target.speed", 50, "Give a z-score from"),
        ("profile", "carefull", "Choose from: careful, quick"),
        ("speed", 1.0, "target.AXIS"),
    ],
)
def test_a_bad_parameter_is_refused_with_the_choices(client, name, value, message):
    before = parameters(client, "target.speed")
    with pytest.raises(UserError, match=message):
        client.set_parameters("fpl_policy", {name: value})
    assert parameters(client, "target.speed") == before


def test_a_target_changes_the_next_chunk_and_live_scores_equal_the_offline_ones(project, client):
    steps, live = [], []
    client.node.create_subscription(ControlStep, names.STEPS, lambda m: steps.append(step_from_message(m)), 50)
    client.node.create_subscription(Scores, names.LIVE_SCORES, live.append, 50)
    client.score(project.episodes.ids()[0], ["a wording that loads the model"])
    client.set_parameters("fpl_reward", {"live": True})
    client.set_parameters("fpl_policy", {"profile": "", "target.speed": -1.0})
    handle = client.start_episode(home=True)
    wait_until(lambda: len(live) > 3 and steps[-1].targets)
    client.set_parameters("fpl_policy", {"target.speed": 1.0})
    changed_at = len(steps)
    wait_until(lambda: steps[-1].targets == {"speed": 1.0})
    waited = sum(step.targets == {"speed": -1.0} for step in steps[changed_at:])
    client.call(Trigger, names.STOP_EPISODE)
    offline = Scoring(project).score([client.finish_episode(handle).episode])

    assert waited <= 16
    for early, whole in zip(live[2].scores, offline, strict=True):
        np.testing.assert_allclose(early.trace, whole.trace.values[: len(early.trace)], atol=1e-3)


def test_a_goals_profile_holds_for_that_episode_only(project, client):
    client.set_parameters("fpl_policy", {"profile": "careful"})
    result = client.run_episode(profile="quick", time_limit_s=1.5)
    speed = next(axis for axis in policy_spec(project, None).axes if axis.slug == "speed")

    assert project.episodes.info(result.episode).targets == {"speed": speed.resolve("p90")}
    assert parameters(client, "profile") == ["careful"]
    assert "no profile" in client.run_episode(profile="none such").message


def test_the_score_service_answers_many_callers_good_and_bad(project, client):
    name = project.episodes.ids()[-1]
    requests = [(name, ["speed"]), ("nothing", []), (name, [" "]), (str(project.root / "fpl.yaml"), [])] * 4

    def ask(request):
        try:
            return client.score(*request)[0].z
        except UserError as error:
            return str(error)

    with ThreadPoolExecutor(8) as callers:
        answers = list(callers.map(ask, requests))
    assert answers[::4] == [pytest.approx(Scoring(project).score([name], ["speed"])[0].z)] * 4
    assert "neither an episode" in answers[1] and "An axis needs" in answers[2] and "fpl.yaml" in answers[3]


def test_a_misspelt_axis_in_a_file_stops_the_start(project, tmp_path):
    (file := tmp_path / "parameters.yaml").write_text("/**: {ros__parameters: {target: {sped: 1.0}}}")
    options = "--project", project.root, "--params-file", file, "--namespace", new_namespace(), "--no-drivers"
    result = subprocess.run([*FPL, "rollout", *options], capture_output=True, text=True, timeout=120)
    assert result.returncode == 2 and 'no axis "sped"' in result.stderr
