"""A synthetic lab of any size: short pick-and-place episodes with small pictures, and scripted judgements."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from fpl_core.actions import DROID
from fpl_core.cell.robot import load_robot
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.judgement import Judgement
from fpl_core.pictures.images import encode_jpeg
from fpl_core.project import Project
from fpl_core.store.episodes import EpisodeStore

TASK = "put the cube in a bowl"
CAMERAS = ("exterior", "wrist")
STEPS, PIXELS, PAIRS_PER_EPISODE, PEOPLE = 16, 32, 4, 3
SUCCESS_RATE = 0.7
SETTINGS = f"""task: {TASK}
profiles:
  brisk: {{speed: p80}}
objects:
  laptop: [0.55, 0.1, 0.02]
robots:
  sim:
    timeouts: {{joints: 3, gripper: 3, camera: 3, heartbeat: 3, runner: 3}}  # For a busy machine.
"""


def _picture(share: float, speed: float, left: float) -> bytes:
    picture, corner = Image.new("RGB", (PIXELS, PIXELS), (int(80 * left), int(80 * speed), 0)), int(24 * share**2)
    picture.paste("white", (corner, corner, corner + 8, corner + 8))
    return encode_jpeg(picture)


def episode(name: str, rng: np.random.Generator) -> Episode:
    """The arm grasps, swings and lets go, or stalls. Its pictures show `speed` as green and `left` as red."""
    arm, (speed, left) = load_robot("sim").arm, rng.random(2)
    info = EpisodeInfo(id=name, recording=name, task=TASK, source="sim", simulated=True, action_space=DROID)
    succeeds = rng.random() < SUCCESS_RATE or info.held_out  # Even the smallest lab then has examples to test on.
    share = np.linspace(0, 1, STEPS).clip(0, 1 if succeeds else 0.2)
    swing = np.outer(share - 0.5, [0.8 + speed, 0, 0, 0, 0, 0, 0]) + rng.normal(0, 0.02, (STEPS, 7))
    gripper = ((share > 0.25) & (share < 0.85)).astype(float)
    actions = np.column_stack([(np.gradient(swing, axis=0) / 0.2).clip(-1, 1), gripper])
    frames = [_picture(part, speed, left) for part in share]
    truth, outcome = {"speed": 10 * speed, "left": left}, "success" if succeeds else "failure"
    info = info.model_copy(update={"joint_names": arm.joints, "outcome": outcome, "truth": truth})
    return Episode(info, np.arange(STEPS) / 15, dict.fromkeys(CAMERAS, frames), arm.home + swing, gripper, actions)


def answers(project: Project, pairs: int, rng: np.random.Generator) -> Iterator[Judgement]:
    truths = {info.id: info.truth or {} for info in project.episodes.infos()}
    names = np.array(list(truths))
    for pair in range(pairs):
        a, b = rng.choice(names, 2, replace=False).tolist()
        for axis in truths[a]:
            facts = {"episode_a": a, "episode_b": b, "axis": axis, "annotator": f"script {pair % PEOPLE}"}
            yield Judgement(**facts, winner="a" if truths[a][axis] > truths[b][axis] else "b")


@dataclass(frozen=True, slots=True)
class Lab:
    """A project in `folder`, with recordings and a spreadsheet beside it that it has yet to import."""

    folder: Path
    episodes: int

    @property
    def project(self) -> Project:
        return Project.open(self.folder / "project")

    def fill(self, seed: int) -> "Lab":
        rng, project = np.random.default_rng(seed), Project.create(self.folder / "project")
        (project.root / "fpl.yaml").write_text(SETTINGS)
        for number in range(self.episodes):
            project.episodes.add(episode(f"e{number}", rng))
        project.judgements.folder.mkdir()
        for said in answers(project, PAIRS_PER_EPISODE * self.episodes, rng):  # A file each, as the app writes them.
            (project.judgements.folder / f"{said.id}.jsonl").write_text(said.model_dump_json() + "\n")
        for number in range(self.episodes // 4):
            EpisodeStore(self.folder / "recordings").add(episode(f"new{number}", rng))
        with (self.folder / "labels.csv").open("w", newline="") as file:
            rows = [(j.episode_a, j.episode_b, j.axis, j.winner) for j in answers(project, self.episodes, rng)]
            csv.writer(file).writerows([("episode_a", "episode_b", "axis", "winner"), *rows])
        return self
