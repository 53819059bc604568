"""Planned paths: in the simulator behind the executor's logic, and through the real nodes."""

import io

import numpy as np
import pytest
from PIL import Image

from fpl_bringup.demonstrating.planning import Planner
from fpl_core.actions import Observation
from fpl_core.cell.robot import load_robot
from fpl_core.errors import UserError
from fpl_policy.following import ARRIVED, PathFollower
from fpl_robot.envelope import Envelope
from tests.data.making import run
from tests.demonstration.showing import AWAY, CLOSE, at, distances, tool
from tests.robot.test_control import Bench
from tests.support import HOME, ROBOT, be_patient, new_namespace

LAPTOP = np.array([0.55, 0.0, 0.0])
PLACES = {"laptop": LAPTOP, "human": [0.9, 0.5, 0.3], "table": [0.0]}
START, GOAL = at(0.42, -0.3, 0.25), at(0.42, 0.3, 0.25)


def drive(path):
    """The simulated arm's joints at each tick, and the executor's interventions."""
    bench, follower = Bench(), PathFollower(path, 0.0, True)
    bench.world.data.qpos[:7] = path[0]
    bench.world.command_arm(path[0])
    bench.tick()
    bench.run()
    visited, interventions = [], set()
    while follower.remaining(bench.world.joints) > ARRIVED:
        assert bench.control.armed and len(visited) < 2 * follower.seconds * ROBOT.rate_hz + 30
        if len(visited) % 8 == 0:
            bench.send(follower.act(Observation("", {}, bench.world.joints, 0.0), {}))
        interventions |= set(bench.tick().step.interventions)
        visited.append(bench.world.joints)
    return np.array(visited), interventions


def test_an_optimised_path_keeps_clear_of_the_laptop_in_the_simulator(taught):
    routes = Planner(taught, "Don't go near the laptop").plan(ROBOT, START, GOAL, PLACES)
    (straight, _), (planned, interventions) = (drive(routes[kind].joints) for kind in ("direct", "refined"))
    assert distances(straight, LAPTOP).min() < 0.05 and distances(planned, LAPTOP).min() > 0.15
    assert not interventions and np.abs(tool(planned)[:, 2] - 0.25).max() < 0.08
    legs = np.linspace(routes["refined"].tool[:-1], routes["refined"].tool[1:], 20).reshape(-1, 3)
    assert np.linalg.norm(tool(planned)[:, None] - legs, axis=-1).min(axis=1).max() < 0.02


def test_the_opposite_instruction_bends_the_other_way(taught):
    far = PLACES | {"laptop": np.array([0.3, 0.0, 0.0])}
    routes = Planner(taught, CLOSE).plan(ROBOT, START, GOAL, far)
    assert routes["refined"].distances["laptop"].min() < routes["direct"].distances["laptop"].min() - 0.05


def test_a_plan_stays_out_of_a_zone_that_the_preference_would_enter(taught):
    planner = Planner(taught, AWAY)
    free = planner.plan(ROBOT, START, GOAL, PLACES)["refined"]
    zone = {"low": (free.tool[10] - 0.01).tolist(), "high": (free.tool[10] + 0.01).tolist()}
    fenced = load_robot("sim", {"sim": {"envelope": {"keep_out": {"vase": zone}}}})
    path = planner.plan(fenced, START, GOAL, PLACES)["refined"].joints
    assert Envelope(fenced).room(free.joints).min() < 0 < Envelope(fenced).room(path).min()


def test_a_follower_gives_no_action_far_from_its_path():
    with pytest.raises(UserError, match="Plan again"):
        PathFollower(np.stack([START, GOAL]), 0.0, True).act(Observation("", {}, HOME, 0.0), {})


def plan(project, *options, instruction=AWAY):
    return run("plan", instruction, "--to", "0.42,0.3,0.25", "--project", project.root, *options)


def test_the_command_plots_the_plan_and_moves_nothing(copy):
    found = plan(copy, "--from", "0.42,-0.3,0.25", "--at", "laptop=0.55,0,0", "--json")
    assert found["refined"]["cost"] < found["direct"]["cost"] and found["episode"] is None
    np.testing.assert_allclose(tool(np.array(found["refined"]["joints"]))[[0, -1], 1], [-0.3, 0.3], atol=1e-3)
    assert Image.open(found["plot"]).width == 1200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "place of laptop is needed"),
        (["--at", "laptp=0.5,0,0"], 'Did you mean "laptop"'),
        (["--to", "2,0,0"], "cannot reach"),
        (["--to", "0.4,0,-0.05"], r"goal is outside the envelope \(workspace\)"),
        (["--to", "0.4,nan,0"], "takes X,Y,Z"),
        (["--from", "0.42,0.3,0.25"], "nothing to plan"),
        (["--run", "--from", "0.4,0,0.3"], "Leave out --from"),
        (["--plot", "fpl.yaml"], "ends in .png"),
    ],
)
def test_a_mistake_in_a_plan_is_named(taught, options, message):
    with pytest.raises(UserError, match=message):
        plan(taught, *options)


def test_the_real_nodes_move_only_on_request_track_the_laptop_and_score_the_run(copy, monkeypatch):
    from geometry_msgs.msg import PoseStamped

    from fpl_bringup.nodes.operating import running, wait_until_ready

    project, namespace = be_patient(copy, pose_topics={"laptop": "laptop/pose"}), new_namespace()
    laptop, pose = np.array([0.47, 0.1, 0.0]), PoseStamped()
    pose.header.frame_id, pose.pose.position.x, pose.pose.position.y = "fr3_link0", *laptop[:2]
    with running("rollout", {"project": str(project.root), "namespace": namespace}) as (client, processes):
        tracker = client.node.create_publisher(PoseStamped, "laptop/pose", 1)
        client.node.create_timer(0.1, lambda: tracker.publish(pose))
        wait_until_ready(client, processes)
        monkeypatch.setattr("sys.stdin", io.StringIO("\nyes\n"))
        with pytest.raises(UserError, match="arm was not moved"):
            plan(project, "--run", "--namespace", namespace)
        assert len(project.episodes.ids()) == 8
        found = plan(project, "--run", "--namespace", namespace, "--json")
        (score,) = client.score(found["episode"], ["avoid the laptop"])
    episode = project.episodes.load(found["episode"])
    np.testing.assert_allclose(tool(episode.joints[-1]), [0.42, 0.3, 0.25], atol=0.03)
    np.testing.assert_allclose(episode.state[-1], laptop)
    assert distances(episode.joints, laptop).min() == pytest.approx(found["refined"]["nearest"]["laptop"], abs=0.03)
    assert score.raw == pytest.approx(
        -found["refined"]["cost"], abs=0.3 * abs(found["refined"]["cost"] - found["direct"]["cost"]) + 0.3
    )
