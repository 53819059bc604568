"""docs/first-week.md, line by line as printed, with options added that make it small and keep it apart."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from fpl_bringup.nodes.client import connected
from fpl_core.project import Project
from fpl_policy.loading import policy_spec
from fpl_reward.scoring import Scoring
from tests.annotation.test_browser import CHROMIUM, on_screen, pressed
from tests.data.making import run
from tests.manual.pages import WEEK, lines_of
from tests.support import FPL, HOME, ROBOT, be_patient, new_namespace

PAIRS, WINNERS = 14, 5
"""The app draws pairs at random, so judging goes on until that many have a winner on the new axis."""
KEYS = {1: "a", 0: "t", -1: "b"}
BRIEFLY = "--steps", 5, "--batch-size", 16


class Guide:
    def __init__(self):
        self.left = [line for line in lines_of(WEEK) if not line.marked]

    def take(self, start):
        line = self.left.pop(0)
        assert line.text.startswith(start)
        return line.words[1:]

    def run(self, start, *more):
        return run(*self.take(f"fpl {start}"), *more)

    def rsync(self):
        subprocess.run(["rsync", *self.take("rsync")], check=True)

    @contextmanager
    def started(self, start, *more):
        command = [*FPL, *self.take(f"fpl {start}"), *map(str, more)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
            try:
                yield process
            finally:
                process.terminate()


def record(guide, lab):
    """Two takes under a scripted teleoperation, of which one is kept."""
    namespace, turn, started = new_namespace(), 0.3 * np.eye(7)[0], time.monotonic()
    with connected(namespace) as client, guide.started("record", "--namespace", namespace) as recorder:
        targets = client.node.create_publisher(JointTrajectory, ROBOT.arm.command_topic, 1)
        grips = client.node.create_publisher(Float64, ROBOT.gripper.teleop_topic, 1)

        def teleoperate():
            point = JointTrajectoryPoint(positions=(HOME + turn * np.sin(2 * (time.monotonic() - started))).tolist())
            targets.publish(JointTrajectory(joint_names=ROBOT.arm.joints, points=[point]))
            grips.publish(Float64(data=1.0))

        def type_in(word):
            recorder.stdin.write(f"{word}\n")
            return recorder.stdout.readline()

        client.node.create_timer(1 / 30, teleoperate)
        client.wait_for(["fpl_sim", "fpl_camera_wrist"], well=["fpl_recorder", "fpl_teleop"])
        for decision, answer in (("discard", "Discarded"), ("k", "Kept")):
            assert "Recording demo-" in type_in("start")
            time.sleep(1.7)
            assert "Stopped" in type_in("")
            assert answer in type_in(decision)
    (info,) = lab.episodes.infos()
    episode = lab.episodes.load(info.id)

    assert (info.source, info.task) == ("teleop", lab.settings.task)
    assert (episode.actions[:, 7] == 1).all() and np.abs(episode.actions[:, 0]).max() > 0.1
    assert np.corrcoef(episode.actions[:-1, 0], np.diff(episode.joints[:, 0]))[0, 1] > 0.5


def roll_out(guide, lab):
    options = "--episodes", 1, "--time-limit", 1, "--namespace", new_namespace(), "--json"
    (result,) = guide.run("rollout", *options)
    return lab.episodes.info(result["episode"])


def quickness(info):
    return -info.duration_s


def blueness(info):
    return (info.truth or {}).get("blue_bowl", 0)


def label(guide, lab, axes):
    """Add the last of `axes` in the browser, and answer pairs on all of them by their scripted measures."""
    before, leads = len(lab.judgements.all()), []
    with guide.started("annotate", "--port", 0, "--no-scores") as app, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]).new_page()
        page.goto(re.search(r"http\S+", app.stdout.readline())[0])
        expect(page.locator("#name")).to_be_focused()
        page.keyboard.type("script\n")
        expect(page.locator(".task")).not_to_be_empty()
        page.keyboard.type(f"/{list(axes)[-1]}\n")
        expect(page.locator(".axes li")).to_have_count(len(axes))
        page.keyboard.press("ArrowUp")
        while len(leads) < PAIRS or sum(pair[-1] != 0 for pair in leads) < WINNERS:
            a, b = map(lab.episodes.info, on_screen(page))
            leads.append([int(np.sign(measure(a) - measure(b))) for measure in axes.values()])
            page.keyboard.type("".join(KEYS[lead] for lead in leads[-1]))
            expect(pressed(page)).to_have_count(len(axes))
            page.keyboard.press("Enter")
            expect(pressed(page)).to_have_count(0)
    assert len(lab.judgements.all()) == before + len(leads) * len(axes)


def train_elsewhere(guide):
    guide.rsync()
    guide.run("reward train", "--steps", 60, "--inputs", "state", "--no-hold-out")
    policy = guide.run("policy train", *BRIEFLY, "--json")["name"]
    guide.rsync()
    return policy


def serve_and_steer(guide, lab):
    """An episode steered by words, and one by what the guide's `ros2` lines ask for."""
    namespace = new_namespace()
    with guide.started("policy serve", "--port", 0) as server, connected(namespace) as client:
        address = server.stdout.readline().split()[-1]
        with guide.started("rollout --policy ws://", "--policy", address, "--namespace", namespace):
            client.wait_for(["fpl_episode", "fpl_policy"], well=["fpl_executor", "fpl_recorder"])
            guide.run("steer", "--namespace", namespace)
            slow = client.run_episode(home=True, time_limit_s=1.0)
            client.set_parameters("fpl_policy", {"target.speed": "p90"})
            fast = client.run_episode(home=True, time_limit_s=1.0)
    assert slow.episode and fast.episode, (slow.message, fast.message)
    return lab.episodes.info(slow.episode), lab.episodes.info(fast.episode)


def learned(lab, axis, measure):
    infos = [info for info in lab.episodes.infos() if info.source == "sim"]
    scores = Scoring(lab).score([info.id for info in infos], [axis])
    return np.corrcoef([score.z for score in scores], list(map(measure, infos)))[0, 1]


def test_a_lab_records_labels_trains_elsewhere_steers_and_adds_an_axis(tmp_path, monkeypatch):
    guide = Guide()
    monkeypatch.chdir(tmp_path)
    guide.run("init")
    os.chdir(*guide.take("cd"))
    lab = be_patient(Project.open(), envelope={"max_force": 99.0, "action_scale": 0.2})  # Its policies barely train.

    record(guide, lab)
    guide.run("sim collect", "--episodes", 12)
    assert len(guide.run("episodes", "--json")) == 13

    assert guide.run("policy train", *BRIEFLY, "--json")["axes"] == []
    base = roll_out(guide, lab)
    assert (base.source, base.policy, base.targets) == ("rollout", "base", {})

    label(guide, lab, {"speed": quickness})
    first = train_elsewhere(guide)
    assert learned(lab, "speed", quickness) > 0.5

    slow, fast = serve_and_steer(guide, lab)
    (speed,) = policy_spec(lab, first).axes
    assert (slow.targets, fast.targets) == ({"speed": speed.resolve("p10")}, {"speed": speed.resolve("p90")})

    label(guide, lab, {"speed": quickness, "blue bowl": blueness})
    second = train_elsewhere(guide)
    last, gpu = roll_out(guide, lab), Project.open(Path("../gpu"))
    assert learned(lab, "blue bowl", blueness) > 0.5
    assert (last.policy, set(last.targets)) == (second, {"blue_bowl", "speed"})
    assert lab.models.names("policy") == gpu.models.names("policy") == ["base", first, second]
    assert gpu.judgements.all() == lab.judgements.all() and {slow.id, fast.id} < set(gpu.episodes.ids())
    assert guide.left == []
