"""Real nodes in separate processes, driven by a remote policy, with torch unimportable."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from rclpy.node import Node
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.robot.faults import Faults, lost_to_a_kill
from benchmarks.robot.rig import rig as make_rig
from benchmarks.robot.rig import wait_until
from fpl_bringup.running.doctor import examine
from fpl_core import names
from tests.support import ROBOT, ROOT


@pytest.fixture(scope="module")
def rig(patient_project, tmp_path_factory):
    blocker = tmp_path_factory.mktemp("no_torch")
    (blocker / "torch.py").write_text("raise ImportError('there is no torch on this robot', name='torch')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join([str(blocker), str(ROOT), os.environ.get("PYTHONPATH", "")]))
        assert subprocess.run([sys.executable, "-c", "import torch"], capture_output=True).returncode
        with make_rig(patient_project) as made:
            yield made


@pytest.fixture(scope="module")
def faults(rig):
    return Faults(rig)


def test_a_remote_base_policy_rolls_out_and_is_recorded_without_torch(rig):
    result = rig.client.finish_episode(rig.begin(time_limit_s=1.5))
    episode = rig.project.episodes.load(result.episode)

    assert result.code == result.TIME_LIMIT
    assert (episode.info.policy, episode.info.task, episode.info.targets) == (rig.server.address, "sway", {})
    assert np.ptp(episode.joints[:, [0, 6]], axis=0).max() > 0.05
    assert len(set(episode.frames["wrist"])) > 5


def test_the_doctor_finds_a_running_cell_well(rig):
    found = {f.check: f for f in examine(rig.project.root, "sim", rig.server.address, rig.processes.namespace)}

    assert [found[check].status for check in ("ros", "policy server", "controller", "gripper action")] == ["ok"] * 4
    assert "reliable" in found["wrist camera"].detail and "Hz" in found["joints"].detail


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cancel", "Cancelled"),
        ("nan_chunk", "finite"),
        ("camera_frozen", "repeats one picture"),
        ("joint_states_silent", "joint state"),
        ("policy_killed", "heartbeat of the policy"),
        ("executor_killed", "executor went silent"),
    ],
)
def test_after_a_fault_the_controller_holds_and_the_episode_is_kept(rig, faults, fault, message):
    seconds, result = faults.stop(fault, after=0.5)

    assert message in result.message
    assert 0 < seconds < np.inf
    assert result.episode in rig.project.episodes


def test_one_episode_runs_at_a_time_and_stop_ends_it(rig):
    first = rig.begin()
    second = rig.client.run_episode()
    rig.client.call(Trigger, names.STOP_EPISODE)

    assert second.code == second.REFUSED and "under way" in second.message
    assert rig.client.finish_episode(first).code == second.STOPPED


def test_a_reflex_needs_recovery_on_request(rig):
    handle = rig.begin()
    rig.client.call(Trigger, "fpl_sim/reflex")
    assert "reflex" in rig.client.finish_episode(handle).message
    assert "fpl_episode/recover" in rig.client.run_episode(home=True).message

    rig.client.call(Trigger, names.RECOVER)
    assert rig.client.finish_episode(rig.begin(time_limit_s=1.0)).episode


def test_a_second_commander_stops_the_executor(rig):
    handle = rig.begin()
    publisher = rig.client.node.create_publisher(JointTrajectory, ROBOT.arm.command_topic, 1)
    result = handle.get_result_async()
    wait_until(lambda: publisher.publish(JointTrajectory()) or time.sleep(0.1) or result.done())
    assert "another program commands" in result.result().result.message


def test_the_simulators_executor_never_arms_beside_a_real_controller(rig):
    node = rig.client.node
    controller = Node(ROBOT.arm.controller, namespace=node.get_namespace(), context=node.context)
    controller.create_subscription(JointTrajectory, ROBOT.arm.command_topic, print, 1)
    try:
        wait_until(lambda: "a real controller listens" in rig.client.run_episode(time_limit_s=0.1).message)
    finally:
        controller.destroy_node()


def test_a_killed_recorder_stops_the_arm_and_its_bag_is_recovered(rig):
    assert lost_to_a_kill(rig, after=1.5) < 1.5


def test_ctrl_c_holds_the_arm_and_keeps_the_episode(rig, faults):
    rig.begin()
    time.sleep(0.5)
    episode = rig.steps[-1].episode
    for name, process in rig.processes.running.items():
        if name != "fpl_sim":
            process.send_signal(signal.SIGTERM if name == "fpl_recorder" else signal.SIGINT)
    statuses = [process.wait(20) for name, process in rig.processes.running.items() if name != "fpl_sim"]

    assert set(statuses) == {0}
    wait_until(lambda: faults.holding)
    assert len(rig.project.episodes.load(episode)) > 3
