import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from fpl_bringup.notebook import UserError, open_project, picture
from tests.data.making import camera, joints, run, write_mcap
from tests.support import make_episode


def test_a_notebook_reads_and_scores_episodes_and_bags_with_one_camera_and_no_actions(trained, tmp_path):
    lab, bag = open_project(str(trained.root)), write_mcap(tmp_path / "bag.mcap", camera())
    name = lab.episodes()[0].id
    by_command = run("score", name, bag, "--axis", "speed", "--project", trained.root, "--json")
    (added,) = lab.add(bag, task="wave")

    assert lab.score(lab.episode(name), "speed")["speed"].z == pytest.approx(by_command[0]["z"], abs=1e-4)
    assert lab.score(bag)["speed"].z == lab.score(added.id)["speed"].z == pytest.approx(by_command[1]["z"], abs=1e-4)
    np.testing.assert_allclose(picture(lab.episode(bag), "exterior", -1).getpixel((0, 0)), (220, 60, 10), atol=3)
    with pytest.raises(UserError, match="Choose from: exterior"):
        picture(lab.episode(bag), "wrist")


def test_every_export_has_the_models_scores_and_a_task_is_never_a_formula(trained, tmp_path):
    source, here = trained.episodes.load(trained.episodes.ids()[0]), ("--project", trained.root)
    trained.episodes.add(replace(source, info=source.info.model_copy(update={"id": "odd", "task": "=1+1"})))
    z = {(score["episode"], score["axis"]): score["z"] for score in run("score", *here, "--json")}
    for name in ("scores.csv", "scores.parquet"):
        run("export", "scores", tmp_path / name, *here)
    run("export", "lerobot", tmp_path / "set", "--episode", "odd", "--axis", "speed", *here)
    with (tmp_path / "scores.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    traced = pq.read_table(tmp_path / "scores.parquet").to_pylist()

    for table in (rows, traced):
        assert {(row["episode"], row["axis"]): float(row["z"]) for row in table} == pytest.approx(z)
    assert {row["task"] for row in rows if row["episode"] == "odd"} == {"'=1+1"}
    assert sum(traced[0]["trace"]) == pytest.approx(traced[0]["raw"])
    assert f"=1+1, speed: {round(z['odd', 'speed'], 1) + 0.0}" in (tmp_path / "set/meta/tasks.jsonl").read_text()


def test_import_and_export_need_neither_torch_nor_ros(project, tmp_path):
    project.episodes.add(make_episode(steps=3))
    bag = write_mcap(tmp_path / "bag.mcap", camera() + joints())
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "rclpy", "cv_bridge", "cv2"]))
from fpl_bringup.cli.main import app
from fpl_bringup.notebook import open_project
app(["export", "lerobot", "set", "--version", "v3", "--project", "{project.root}"], standalone_mode=False)
print(*(info.steps for info in open_project("{project.root}").add("set", "{bag}")))
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.endswith("\n3 31\n"), result.stderr


def test_listing_episodes_loads_no_numerical_library(project):
    project.episodes.add(make_episode(steps=1))
    script = "import sys; sys.modules['numpy'] = None; from fpl_bringup.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "episodes"], cwd=project.root, capture_output=True, text=True
    )
    assert result.stdout.splitlines()[1].startswith("one"), result.stderr
