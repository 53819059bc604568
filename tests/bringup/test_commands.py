import numpy as np
import pytest

from tests.support import fpl, fpl_json, refusal


def test_episodes_and_scores_have_their_documented_form(trained):
    episodes = fpl_json("episodes", "--project", trained.root)
    name = episodes[-1]["id"]
    by_id, by_path = fpl_json(
        "score", name, trained.episodes.folder / name, "--axis", "speed", "--project", trained.root
    )

    assert {"id", "task", "steps", "duration_s", "source", "truth"} <= set(episodes[-1])
    assert (by_id["episode"], by_id["axis"], by_id["model"]) == (name, "speed", "reward")
    assert by_id["raw"] == pytest.approx(sum(by_id["trace"])) and len(by_id["times"]) == len(by_id["trace"])
    assert by_id["times"][-1] == pytest.approx(episodes[-1]["duration_s"], abs=1e-5)
    np.testing.assert_allclose(by_id["z"], by_path["z"], atol=1e-4)


def test_a_project_is_made_filled_and_judged_from_the_command_line(tmp_path):
    fpl("init", "lab", "--task", "tidy up", cwd=tmp_path)
    here = {"cwd": tmp_path / "lab"}
    fpl("sim", "collect", "--episodes", 5, "--seed", 2, **here)
    fpl("sim", "judge", "--pairs", 2, **here)
    fpl("judgements", "export", "out.csv", **here)

    assert "Added 0 judgements; 10 were there" in fpl("judgements", "import", "out.csv", **here).stdout
    assert len(fpl("episodes", **here).stdout.splitlines()) == 6


def test_evaluations_report_with_intervals(trained):
    accuracy = fpl_json("reward", "eval", "--project", trained.root)["axes"]["speed"]
    tried = fpl_json("policy", "eval", "--project", trained.root, "--profile", "careful", "--rollouts", 2)

    assert accuracy["interval"][0] < accuracy["accuracy"] and accuracy["duration_alone"] == 1
    assert tried["rollouts"] == 2 and tried["interval"][0] <= tried["success"] <= tried["interval"][1]


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["score"], "fpl reward train"),
        (["rollout", "--target", "speed=1"], "fpl policy train"),
        (["rollout", "--robot", "droid"], "ros2 launch"),
        (["rollout", "--robot", "driod"], 'Did you mean "droid"'),
        (["import", "nothing.mp4"], "does not exist"),
        (["judgements", "import", "nothing.csv"], "No such file"),
        (["sim", "collect", "--episodes", "many"], "--help"),
    ],
)
def test_a_mistake_is_one_line_with_its_cure(project, arguments, cure):
    assert cure in refusal(*arguments, "--project", project.root)


def test_outside_a_project_the_cure_is_init(tmp_path):
    assert "fpl init" in refusal("episodes", "--project", tmp_path)
