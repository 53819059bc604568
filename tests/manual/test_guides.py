"""Every command line in the manual is run here as printed, is run elsewhere, or says what it needs that tests lack."""

import io
import re
import shlex
from importlib.util import find_spec

import pytest

from benchmarks.progress.episodes import successes
from fpl_sim.world import World
from tests.data.making import camera, in_order, joints, run, ticks, write_mcap
from tests.demonstration.showing import show
from tests.manual.pages import PAGES, WEEK, blocks, lines_of
from tests.support import ROBOT, ROOT

RUN_BY_TEST = {
    "fpl demo": "conftest.py::demo",
    "fpl rollout": "robot/test_day_one.py::test_with_no_models_every_node_comes_up_and_says_how_to_train_one",
    "fpl annotate --live": "annotation/test_browser.py::test_a_live_pair_runs_on_the_robot_and_is_judged",
    "fpl iterate --target speed=p90": (
        "bringup/test_rounds.py::test_a_round_survives_kills_waits_for_people_and_takes_a_new_axis"
    ),
    "fpl targets --more speed --search": (
        "bringup/test_rounds.py::test_a_search_tries_each_quantile_and_puts_the_best_first"
    ),
    "fpl policy eval --curves": "bringup/test_rounds.py::test_curves_sweep_each_axis_that_is_left_open",
    "fpl policy eval --profile careful": "bringup/test_commands.py::test_evaluations_report_with_intervals",
    "fpl rollout --policy reach --target left=1 --episodes 1 --time-limit 6": (
        "fb/test_play.py::test_it_drives_the_arm_through_the_nodes"
    ),
    "fpl plan 'avoid the laptop' --to 0.42,0.3,0.25 --run": (
        "demonstration/test_planning.py::test_the_real_nodes_move_only_on_request_track_the_laptop_and_score_the_run"
    ),
    "fpl reward eval --kind progress --bench DIR": (
        "reward/test_progress.py::test_a_tiny_qwen_is_added_tuned_tested_on_a_bench_folder_and_starts_a_preference_model"
    ),
    "fpl progress propose": (
        "reward/test_progress.py::test_proposals_stay_apart_and_teach_a_preference_model_that_starts_from_the_progress_model"
    ),
    "fpl reward train --proposed --start-from PROGRESS_MODEL": (
        "reward/test_progress.py::test_proposals_stay_apart_and_teach_a_preference_model_that_starts_from_the_progress_model"
    ),
}
"""These need nodes, workers or models that are too slow to set up twice."""
INSTALLING = ("make ", "scripts/", "source .venv/", "pip install ")
"""CI sets up and runs `make test`, and scripts/check-install runs the installs."""
SMALL = {
    "fpl export lerobot": "--episode sim-1-00000",
    "fpl policy train --model fb": "--pretraining-steps 10 --steps 2 --axis left --axis right",
    "fpl policy train": "--steps 2 --batch-size 8",
    "fpl progress examples": "--cuts 4",
    "fpl reward eval --kind": "",
    "fpl reward eval": "--probes 1",
    "fpl reward train --kind demonstration": "--steps 60",
    "fpl reward train --kind progress": "--steps 5 --name grader",
    "fpl sim play": "--episodes 12",
    "fpl sim reach": "--rollouts 1",
}
"""Added to a line, by the first start that fits."""


def with_models(request):
    return request.getfixturevalue("trained"), {}


def with_bags(request):
    home = request.getfixturevalue("tmp_path")
    for path, seconds in (("bags/monday_03", 2), ("long_bag", 16)):
        times = ticks(seconds, 15)
        write_mcap(home / path / "bag.mcap", in_order([*camera(times=times), *joints(times=times)]))
    return request.getfixturevalue("trained"), {"~": str(home)}


def with_takes(request):
    project = request.getfixturevalue("project")
    for seed in range(5):
        project.episodes.add(show(f"take{seed}", seed, laptop=[0.55, 0.1, 0.02]))
    (settings,) = blocks("demonstrations.md", "yaml")
    (project.root / "fpl.yaml").write_text(settings)
    return project, {"EPISODE...": " ".join(project.episodes.ids()), "EPISODE": "take0"}


def with_successes(request):
    project = request.getfixturevalue("project")
    for episode in successes(World(ROBOT, image_size=64), 0, 18):
        project.episodes.add(episode)
    return project, {"EPISODE": project.episodes.ids()[0], "PROGRESS_MODEL": "grader"}


def with_nothing(request):
    return request.getfixturevalue("project"), {}


SCENES = {
    "annotating.md": with_models,
    "data.md": with_bags,
    "demonstrations.md": with_takes,
    "play.md": with_nothing,
    "policies.md": with_models,
    "progress.md": with_successes,
    "reward.md": with_models,
    "steering.md": with_models,
}
"""For each page, the project in which its lines run, and what their placeholders stand for."""


def left_to_run(page):
    done = {line.text for line in lines_of(WEEK) if not line.marked} | RUN_BY_TEST.keys()
    return [line for line in lines_of(page) if not (line.marked or line.text in done)]


@pytest.mark.parametrize("page", SCENES)
@pytest.mark.on_demo
def test_a_guides_commands_run_in_order(page, request, monkeypatch):
    project, meanings = SCENES[page](request)
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 5))
    printed = []
    for line in (line for line in left_to_run(page) if line.words[0] == "fpl"):
        text = shlex.join(line.words) + " " + next((SMALL[s] for s in SMALL if line.text.startswith(s)), "")
        for placeholder, meaning in meanings.items():
            text = text.replace(placeholder, meaning)
        assert "://" not in text, "No server is set up for this line. Say in its comment what it needs."
        printed.append(run(*shlex.split(text)[1:]))  # Any status but 0 fails.
    assert any(printed)


def test_the_notebook_example_runs(trained, tmp_path, monkeypatch, capsys):
    trained.root.rename(tmp_path / "toast")
    monkeypatch.setenv("HOME", str(tmp_path))
    (example,) = blocks("python.md", "python")
    exec(example, names := {})
    assert str(names["score"].z) in capsys.readouterr().out


def is_measurement(line):
    module = re.match(r"python -m (benchmarks\.\w+)", line.text)
    return module and find_spec(module[1])


def test_no_command_is_left_unrun_without_saying_so():
    in_scenes = {line.text for page in SCENES for line in left_to_run(page) if line.words[0] == "fpl"}
    unrun = [
        (line.page, line.text)
        for page in PAGES
        for line in left_to_run(page.name)
        if not (line.text in in_scenes or line.text.startswith(INSTALLING) or is_measurement(line))
    ]
    assert unrun == []


@pytest.mark.parametrize("text", RUN_BY_TEST)
def test_a_command_that_is_run_elsewhere_is_documented_and_its_test_exists(text):
    file, name = RUN_BY_TEST[text].split("::")
    assert f"def {name}(" in (ROOT / "tests" / file).read_text()
    assert text in {line.text for page in PAGES for line in lines_of(page.name)}
