"""The README's `ros2` lines, exactly as printed. They need a `ros2` command, which the wheels lack."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from benchmarks.robot.rig import wait_until
from fpl_bringup.nodes.client import connected
from fpl_core.project import Project
from fpl_sim.collect import collect
from tests.support import ROOT, be_patient

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="there is no ros2 command")
LINES = re.findall(r"^ros2 .*", (ROOT / "README.md").read_text(), re.MULTILINE)


def lines_with(text):
    return [shlex.split(line) for line in LINES if text in line]


@pytest.fixture
def lab(trained, monkeypatch):
    """The README's project, in a ROS domain of its own: its commands use no namespace."""
    project = be_patient(Project.open(trained.root.rename(trained.root.with_name("fpl-demo"))))
    collect(project, 1, seed=0)
    monkeypatch.chdir(project.root.parent)
    monkeypatch.setenv("ROS_DOMAIN_ID", str(50 + os.getpid() % 50))
    yield project
    subprocess.run(["ros2", "daemon", "stop"], capture_output=True)


def ros2(command, status=0):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    assert result.returncode == status, result.stdout
    return result.stdout


@contextmanager
def launched(command, namespace=""):
    with connected(namespace) as client, subprocess.Popen(command, start_new_session=True) as launch:
        try:
            wait_until(lambda: client.health or launch.poll() is not None, 60)
            assert client.health
            yield client
        finally:
            os.killpg(launch.pid, signal.SIGINT)
    assert launch.returncode == 0


def test_rollout_is_steered_run_and_scored(lab):
    with launched(*lines_with("rollout.launch.py")) as client:
        client.wait_for(["fpl_policy", "fpl_reward"], well=["fpl_executor", "fpl_recorder"])
        wait_until(lambda: ros2(["ros2", "daemon", "start"]) and "/fpl_policy" in ros2(["ros2", "node", "list"]), 60)
        settings = [ros2(command) for command in lines_with("param set")]
        refused = ros2(["ros2", "param", "set", "/fpl_policy", "target.sped", "2"])
        episode = re.search(r"episode: (\S+)", ros2(*lines_with("send_goal")))[1]
        scored = ros2(*lines_with("service call"))

    assert settings == ["Set parameter successful\n"] * 3
    assert 'Did you mean "speed"' in refused
    assert set(lab.episodes.info(episode).targets) == {"care", "speed", "blue_bowl"}
    assert lab.episodes.info(episode).targets["speed"] == 1.0
    assert "error_code=0" in scored and "axis='speed'" in scored


def test_record_waits_for_teleoperation_in_a_namespace(lab):
    (command,) = lines_with("record.launch.py")
    with launched([*command, "namespace:=cell_2"], "cell_2") as client:
        client.wait_for(["fpl_teleop", "fpl_recorder"], well=["fpl_sim", "fpl_camera_wrist", "fpl_camera_exterior"])
        answer = ros2(["ros2", "service", "call", "/cell_2/fpl_recorder/start", "fpl_msgs/srv/StartRecording"])
    assert "a first command on fpl_arm_controller/joint_trajectory" in answer


def test_replay_publishes_scores(lab):
    with launched(*lines_with("replay.launch.py")) as client:
        client.wait_for(["fpl_replay"])
        assert "episode: sim-0-00000" in ros2(
            ["ros2", "topic", "echo", "--once", "/replay/scores", "fpl_msgs/msg/Scores"]
        )


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("target.sped:=1", 'no axis "sped"'),
        ("robt:=sim", 'Did you mean "robot"'),
        ("params_file:=bad.yaml", 'no axis "sped"'),
    ],
)
def test_a_slip_stops_the_start(lab, argument, message):
    (lab.root.parent / "bad.yaml").write_text("fpl_policy: {ros__parameters: {target.sped: 1.0}}")
    assert message in ros2([*lines_with("rollout.launch.py")[0], argument], status=1)


def test_every_argument_is_described():
    shown = ros2(["ros2", "launch", "fpl_bringup", "rollout.launch.py", "--show-args"])
    assert "'namespace'" in shown and "no description given" not in shown
