"""A new project with no models, the doctor, and replay."""

import pytest
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Float64

from benchmarks.robot.rig import wait_until
from fpl_bringup.nodes.operating import running, wait_until_ready
from fpl_bringup.running.doctor import examine
from fpl_core.errors import UserError
from fpl_core.project import Project
from tests.support import new_namespace


def test_with_no_models_every_node_comes_up_and_says_how_to_train_one(patient_project):
    with running("rollout", {"project": str(patient_project.root), "namespace": new_namespace()}) as (client, nodes):
        wait_until_ready(client, nodes)
        assert "fpl policy train" in client.run_episode(home=True).message
        with pytest.raises(UserError, match="fpl reward train"):
            client.score("anything")
        with pytest.raises(UserError, match="fpl policy train"):
            client.set_parameters("fpl_policy", {"target.speed": 1.0})


def test_replay_publishes_pictures_and_scores_and_nothing_that_a_robot_hears(demo):
    project, namespace, heard = Project.open(demo.report.parent), new_namespace(), {}
    episode = project.episodes.load(project.episodes.ids()[-1])
    arguments = {"project": str(project.root), "bag": episode.info.id, "namespace": namespace, "rate": "3"}
    with running("replay", arguments) as (client, _):
        for kind, topic in (
            (CompressedImage, "wrist/compressed"),
            (JointState, "joint_states"),
            (Float64, "score_speed"),
        ):
            client.node.create_subscription(kind, f"replay/{topic}", lambda m, k=kind: heard.update({k: m}), 1)
        wait_until(lambda: len(heard) == 3)
        topics = {name for name, _ in client.node.get_publisher_names_and_types_by_node("fpl_replay", f"/{namespace}")}

    assert heard[CompressedImage].data.tobytes() in episode.frames["wrist"]
    assert list(heard[JointState].position) in episode.joints.tolist()
    others = {name for name in topics if not name.startswith(f"/{namespace}/replay/")}
    assert others == {"/rosout", "/parameter_events", f"/{namespace}/diagnostics"}


def test_the_doctor_names_each_missing_driver_with_a_cure(project):
    failed = {f.check: f.cure for f in examine(project.root, "droid", "", new_namespace()) if f.status == "fail"}

    assert set(failed) >= {"joints", "force", "gripper", "wrist camera", "controller", "gripper action"}
    assert all(failed.values())
