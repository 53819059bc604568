"""Makers of test data, and ways to run the product as a user does."""

import json
import secrets
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from fpl_core.actions import DROID
from fpl_core.cell.robot import load_robot
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.pictures.images import encode_jpeg
from fpl_core.project import Project

ROOT = Path(__file__).parents[1]
ROBOT = load_robot("sim")
HOME = np.array(ROBOT.arm.home)
FPL = [sys.executable, "-m", "fpl_bringup.cli.main"]


def public_data(name):
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.exists():
        pytest.skip(f"the public test data is absent: ../shared/data/{name}")
    return folder


def jpeg(colour, size=(32, 32)):
    return encode_jpeg(Image.new("RGB", size, colour))


def make_episode(name="one", steps=30, seed=0, cameras=("exterior", "wrist"), **facts):
    """Random pictures and a random walk of the arm."""
    rng = np.random.default_rng(seed)
    facts = {"recording": name, "task": "a task", "source": "sim", "simulated": True, **facts}

    def picture():
        return encode_jpeg(Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize((64, 64)))

    return Episode(
        EpisodeInfo(id=name, joint_names=ROBOT.arm.joints, action_space=DROID, **facts),
        np.arange(steps) / 15,
        {camera: [picture() for _ in range(steps)] for camera in cameras},
        HOME + rng.normal(0, 0.02, (steps, 7)).cumsum(axis=0),
        rng.random(steps),
        rng.uniform(-1, 1, (steps, 8)),
    )


def fpl(*arguments, status=0, **options):
    result = subprocess.run([*FPL, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == status, result.stderr
    return result


def fpl_json(*arguments):
    return json.loads(fpl(*arguments, "--json").stdout)


def refusal(*arguments):
    """The one line with which the command refuses."""
    (line,) = fpl(*arguments, status=2).stderr.splitlines()
    return line


def be_patient(project, **changes):
    """The project with time-outs that a busy test machine does not trip."""
    timeouts = {**dict.fromkeys(("joints", "camera", "heartbeat"), 0.8), "gripper": 2.0, "runner": 2.0}
    settings = project.settings.model_dump() | {"robots": {"sim": {"timeouts": timeouts, **changes}}}
    (project.root / "fpl.yaml").write_text(yaml.safe_dump(settings))
    return Project.open(project.root)


def new_namespace():
    return f"test_{secrets.token_hex(4)}"
