"""From successes to a progress model, and from there to everything else."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from benchmarks.progress.episodes import successes, true_level
from fpl_annotation.server import Extras, create_app
from fpl_annotation.workspace import Workspace
from fpl_bringup.annotating import open_scoring
from fpl_bringup.cli.main import app
from fpl_bringup.nodes.client import connected
from fpl_bringup.running.graph import NodeSpec
from fpl_bringup.running.processes import Processes
from fpl_bringup.training.conditioning_scores import conditioning_scores
from fpl_core.errors import UserError
from fpl_core.grades import COMPLETION, SURE, Grade
from fpl_core.judgement import Judgement
from fpl_core.pictures.previews import to_mp4
from fpl_core.project import Project
from fpl_reward.progress.examples import newest_examples
from fpl_reward.progress.language_labels import proposals_in
from fpl_reward.scoring import Scoring
from fpl_sim.mistakes import attempt, task_for
from fpl_sim.world import World
from tests.annotation.makers import eventually, put
from tests.learn.chat_server import chat_server
from tests.support import ROBOT, make_episode, new_namespace, refusal

FAILURES = [("wrong bowl", None), ("drop", None), ("early stop", 1), ("early stop", 1), ("early stop", 4)]


def run(project, command, *more):
    """In this process, which has torch loaded already."""
    words = [*command.split(), *map(str, more), "--project", str(project.root)]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.output


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("progress"))
    world = World(ROBOT, image_size=64)
    for episode in successes(world, 0, 24):
        project.episodes.add(episode)
    for index, failure in enumerate(FAILURES):
        project.episodes.add(attempt(world, 1, index, "blue", *failure))
    run(project, "progress examples --labeller arm")
    run(project, "reward train --kind progress --backbone compact --name grader --steps 250 --batch-size 48")
    return project


@pytest.fixture
def lab(made, tmp_path):
    return Project.open(shutil.copytree(made.root, tmp_path / "lab"))


def test_simulated_mistakes_end_at_their_true_levels(made):
    failed = [made.episodes.load(info.id) for info in made.episodes.infos() if info.outcome == "failure"]
    assert list(map(true_level, failed)) == [3, 3, 1, 1, 4]


def test_the_arm_rule_rises_to_five_under_the_true_instruction_and_stops_at_three_under_another(made):
    found, curves = newest_examples(made), {}
    for example in sorted(found.examples, key=lambda example: example.end_s or np.inf):
        curves.setdefault((example.episode, example.task, example.relabelled), []).append(example.level)

    assert found.labels == "scripted" and {made.episodes.info(name).outcome for name, _, _ in curves} == {"success"}
    assert Counter((relabelled, levels[-1]) for (*_, relabelled), levels in curves.items()) == {
        (False, 5): 24,
        (True, 3): 48,
    }
    assert all(levels == sorted(levels) and {1, 2} <= set(levels) for levels in curves.values())


def test_a_paraphrase_is_never_taken_for_another_goal(lab):
    for info in [info for info in lab.episodes.infos() if info.task == task_for("blue") and info.outcome == "success"]:
        renamed = info.model_copy(update={"id": f"again-{info.id}", "task": "drop the block in the blue dish"})
        lab.episodes.add(replace(lab.episodes.load(info.id), info=renamed))
    run(lab, "progress examples --labeller arm --cuts 0")
    relabelled = {(lab.episodes.info(e.episode).task, e.task) for e in newest_examples(lab).examples if e.relabelled}
    assert len(relabelled) == 10 and not any("blue" in own and "blue" in other for own, other in relabelled)


def test_a_model_that_saw_only_successes_finds_failures(made):
    grades = {row["episode"]: row for row in run(made, "progress grade --json")}
    wrong_bowl, stopped = grades["attempt-1-00000"], grades["attempt-1-00002"]
    done = [row for name, row in grades.items() if name.startswith("attempt-0")]
    (elsewhere,) = run(made, "progress grade attempt-0-00000 --json --task", "Put the cube in the yellow bowl.")
    errors = run(made, "reward eval --json")

    assert (wrong_bowl["level"], stopped["level"], elsewhere["level"]) == (3, 1, 3)
    assert np.mean([row["reward"] for row in done]) > 0.8
    assert done[0]["curve"][0] < 0.1 and done[0]["curve"][-1] == pytest.approx(done[0]["reward"], abs=1e-5)
    assert errors["pooled"]["mae"] < errors["pooled"]["always_3"] / 3 and "relabelled" in errors["sources"]
    assert "attempt-1-00002" in run(made, "progress grade") and "pooled" in run(made, "reward eval --kind progress")


def test_grades_are_the_same_from_the_cache_and_from_a_path(lab):
    first, again = (run(lab, "score attempt-1-00000 --json")[0] for _ in range(2))
    (by_path,) = run(lab, "score --json", lab.episodes.folder / "attempt-1-00000")
    assert first == again and by_path["chances"] == pytest.approx(first["chances"], abs=1e-4)
    assert first["raw"] == pytest.approx(first["reward"], abs=1e-5)


def test_the_ros_service_grades_and_live_scores_are_refused(made):
    processes, parameters = Processes(new_namespace()), {"project": str(made.root)}
    (expected,) = run(made, "progress grade attempt-1-00000 --json")
    try:
        processes.start(NodeSpec("fpl_reward", "reward", "fpl_reward", parameters))
        with connected(processes.namespace) as client:
            client.wait_for(["fpl_reward"], check=processes.check)
            (score,) = client.score("attempt-1-00000", ["task_completion"])
            with pytest.raises(UserError, match="cannot score"):
                client.score("attempt-1-00000", ["speed"])
            with pytest.raises(UserError, match="finished episodes"):
                client.set_parameters("fpl_reward", {"live": True})
    finally:
        processes.stop()
    assert (score.model, score.raw) == ("grader", pytest.approx(expected["reward"], abs=1e-5))


def test_a_policy_gets_the_axis_before_anyone_has_judged(lab):
    scores = conditioning_scores(lab, lab.episodes.infos())
    card = run(lab, "policy train --reward grader --steps 2 --json")
    assert [axis["slug"] for axis in card["axes"]] == ["task_completion"] and not lab.judgements.all()
    assert scores.z["attempt-1-00002"][0] < -1 < 0.7 < scores.z["attempt-0-00000"][0]


def test_what_a_progress_model_cannot_know_is_refused(lab):
    lab.episodes.add(make_episode("toast", task="plate the toast"))
    lab.episodes.add(make_episode("mute", task=""))
    for command, said in [
        ("score --axis speed", "cannot score"),
        ("score toast", 'not trained on "plate the toast"'),
        ("score mute", "no instruction"),
        ("reward train --kind progress --backbone compact --frames 4", "vision-language"),
        ("reward train --kind progress --backbone compact --camera exterio", "Did you mean"),
        ("progress examples toast --labeller arm --writer x", "for a model"),
        ("reward train --backbone compact --proposed", "progress propose"),
    ]:
        with pytest.raises(UserError, match=said):
            run(lab, command)
    assert "2 episodes lack" in run(lab, "progress grade")


def test_each_first_step_names_the_one_before(project):
    assert "--all" in refusal("progress", "examples", "--labeller", "arm", "--project", project.root)
    assert "fpl progress add" in refusal("progress", "grade", "--project", project.root)
    with pytest.raises(UserError, match="fpl progress examples"):
        run(project, "reward train --kind progress")


def test_proposals_stay_apart_and_teach_a_preference_model_that_starts_from_the_progress_model(lab):
    count = run(lab, "progress propose --json")["proposed"]
    run(lab, "progress propose")
    proposed, infos = lab.judgements.proposed(), {info.id: info for info in lab.episodes.infos()}
    assert len(proposed) == count > 5 and not lab.judgements.all() and {j.method for j in proposed} == {"model"}
    for better, worse in ((infos[j.episode_a], infos[j.episode_b]) for j in proposed):
        assert better.truth[COMPLETION.slug] > worse.truth[COMPLETION.slug] and better.task == worse.task
        assert not (better.held_out or worse.held_out)

    lab.judgements.add(
        [
            Judgement(
                **proposed[0].model_dump(include={"episode_a", "episode_b", "axis"}), winner="tie", annotator="script"
            )
        ]
    )
    assert len(lab.judgements.proposed()) == count - 1
    card = run(lab, "reward train --proposed --start-from grader --name taste --steps 1 --learning-rate 1e-9 --json")
    assert card["training"]["pairs"] == count and card["axes"][0]["held_out"] is None
    torch.testing.assert_close(*(Scoring(lab, name).scorer.eyes[1].patterns for name in ("taste", "grader")))


def test_with_several_kinds_each_axis_finds_its_model_and_the_app_shows_both(lab):
    one, other = [info.id for info in lab.episodes.infos() if not info.held_out][:2]
    lab.judgements.add([Judgement(episode_a=one, episode_b=other, axis="speed", winner="a", annotator="script")])
    run(lab, "reward train --backbone compact --name taste --steps 1")
    run(lab, "reward train --kind progress --backbone compact --name newest --steps 1")
    scores = run(lab, "score --axis speed --axis task_completion --axis speed --json", one, other)

    assert [(s["episode"], s["model"]) for s in scores] == [
        (e, m) for e in (one, other) for m in ("taste", "newest", "taste")
    ]
    assert Scoring(lab).card.name == "taste" and "newest was not asked" in run(lab, "score", one)
    with pytest.raises(UserError, match="needs a progress model"):
        run(lab, "score --model taste --axis task:stack")
    with TestClient(create_app(Workspace(lab), Extras(open_scoring)), "http://localhost") as client:
        eventually(lambda: COMPLETION.question in client.get("/api/project").json()["axes"])
        traces = client.get(f"/api/traces/{one}").json()
        assert [(t["axis"], t["model"], "level" in t) for t in traces] == [
            ("speed", "taste", False),
            ("task completion", "newest", True),
        ]


def test_unsure_episodes_go_to_a_person_first_until_one_has_answered(lab):
    workspace = Workspace(lab, seed=0)
    blue = [info.id for info in lab.episodes.infos() if "blue" in info.task and not info.held_out]
    sure, unsure, lost = Grade((0, 0, 0, 0.1, 0.9)), Grade((0, 0, 0.25, 0.25, 0.5)), Grade((0.2,) * 5)
    workspace.doubt(dict.fromkeys(blue, sure) | {blue[0]: unsure, blue[1]: lost, blue[2]: lost})
    put(TestClient(create_app(workspace, Extras()), "http://localhost"), "a", "Task completion", a=blue[2], b=blue[3])
    assert workspace.next_pair("kim", [], ["speed"]).selection != "uncertain" and unsure.confidence < SURE
    pairs = [workspace.next_pair("kim", [], [COMPLETION.question]) for _ in range(3)]

    assert [{pair.a, pair.b} & set(blue[:3]) for pair in pairs[:2]] == [{blue[1]}, {blue[0]}]
    assert [pair.selection == "uncertain" for pair in pairs] == [True, True, False]


def test_language_models_describe_propose_and_validate_once(project):
    project.episodes.add(make_episode(steps=31, task="open the drawer"))

    def answer(prompt, pictures):
        if "Describe" in prompt:
            return "The arm pulls the top drawer open."
        if "write another" in prompt:
            assert "top drawer" in prompt and not pictures
            return "**1:** wipe the table\n3. open both drawers\n4: Open the drawer."
        if "right grade" in prompt:
            return "No" if "both drawers" in prompt else "Yes"
        return "2" if len(seen) == 1 else "5"

    with chat_server(answer) as (name, seen):
        for _ in range(2):
            report = run(
                project, "progress examples --all --cuts 2 --json --labeller", name, "--writer", name + "-text"
            )
    examples = [(e.kind, e.task, e.level) for e in newest_examples(project).examples]

    assert examples == [
        ("success", "open the drawer", 5),
        ("clipped", "open the drawer", 2),
        ("relabelled", "wipe the table", 1),
    ]
    assert (report["labels"], report["rejected"]) == ("model-labelled", 2)
    assert Counter(request["model"] for request in seen) == {"mock": 6, "mock-text": 1}


@pytest.mark.parametrize("reply", ["Sure!", "5: go", "2: INSTRUCTION", "1: Stack it.", "1: go\n2: Go"])
def test_a_reply_with_no_new_instruction_is_refused(reply):
    with pytest.raises(ValueError, match="expected lines"):
        proposals_in(reply, "stack it")


def test_a_tiny_qwen_is_added_tuned_tested_on_a_bench_folder_and_starts_a_preference_model(judged, tiny_vlms, tmp_path):
    base = shutil.copytree(tiny_vlms["qwen3_vl"], tmp_path / "released")
    (base / "README.md").write_text("```\nSay ANSWER: n\n1\n2\n3\n4\n5\nTask: <TASK>\n```\n")
    assert "Task: {task}" in run(judged, "progress add --name plain --frames 4 --image-size 32", base)
    assert "would sooner not answer" in run(judged, "progress grade")
    with chat_server(lambda prompt, _: "Yes" if "right grade" in prompt else "1: zzz, or so it seems") as (name, _):
        run(judged, "progress examples e0 e1 --cuts 1 --labeller", name)
    options = "--name tuned --frames 4 --image-size 32 --steps 40 --batch-size 4 --learning-rate 0.01 --no-hold-out"
    run(judged, f"reward train --kind progress {options} --no-clipped --backbone", base)
    shutil.rmtree(base)

    rows = [("left/a.mp4", "a task", 5), ("left/a.mp4", "zzz, or so it seems", 2), ("right/b.mp4", "a task", 3)]
    folder = tmp_path / "bench" / "test"
    for file in ("left/a.mp4", "right/b.mp4"):
        (folder / file).parent.mkdir(parents=True)
        (folder / file).write_bytes(to_mp4(make_episode(steps=12, cameras=["exterior"])))
    lines = [json.dumps({"file_name": file, "task": task, "reward": level, "note": ""}) for file, task, level in rows]
    (folder / "metadata.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines))
    report = run(judged, "reward eval --kind progress --json --bench", folder.parent)
    assert report["pooled"] == {"examples": 3, "mae": 1, "false_success_rate": 0.5, "always_3": 1}
    assert (report["sources"]["left"]["mae"], report["mae_over_sources"]) == (0.5, 1.25)
    for line, said in [
        ("{", "not JSON"),
        (lines[0].replace("left", ".."), "inside"),
        (lines[0].replace("5", "6"), "reward"),
    ]:
        (folder / "metadata.jsonl").write_text(f"{lines[0]}\n{line}")
        with pytest.raises(UserError, match=f"line 2.*{said}"):
            run(judged, "reward eval --kind progress --bench", folder)

    card = run(
        judged, "reward train --start-from tuned --steps 1 --learning-rate 1e-9 --no-hold-out --image-size 32 --json"
    )
    preference = Scoring(judged, card["name"]).scorer.family.language
    tuned, untuned = (Scoring(judged, name).scorer.model.get_decoder() for name in ("tuned", "plain"))
    ours, theirs, before = (each.layers[0].mlp.up_proj.weight for each in (preference, tuned, untuned))
    assert torch.allclose(ours, theirs, atol=1e-6) and not torch.allclose(ours, before, atol=1e-3)
