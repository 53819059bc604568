import subprocess
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest

from fpl_bringup.rounds.loop import practice_profile
from fpl_bringup.steering.targets import Targets
from fpl_core.judgement import Judgement
from fpl_policy.loading import policy_spec
from tests.manual.pages import documented
from tests.support import FPL, fpl, fpl_json, make_episode, refusal

SMALL = (
    "--reward-options",
    "--backbone compact --inputs state --steps 40",
    "--policy-options",
    "--steps 10 --axis speed",
)


def run_until(text, *arguments):
    """Kill `fpl` as soon as it says `text`."""
    with subprocess.Popen([*FPL, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        seen = any(text in line for line in process.stderr)
        process.kill()
    assert seen


def test_a_round_survives_kills_waits_for_people_and_takes_a_new_axis(trained):
    before = trained.episodes.ids()
    options = "--project", trained.root, "--rollouts", 3, "--pairs", 2, "--people"
    command = *documented("rounds.md", "fpl iterate"), *options
    run_until("Waiting for judged pairs: 0 of 2", *command)
    new = sorted(set(trained.episodes.ids()) - set(before))
    seen = [info.id for info in trained.episodes.infos() if info.id in before and not info.held_out]
    trained.judgements.add(
        Judgement(episode_a=seen[0], episode_b=other, span_a=(0, 1), axis="Tidy", winner="a", annotator="script")
        for other in seen[1:3]
    )
    run_until("-policy", *command, *SMALL)
    (result,) = fpl_json(*command, *SMALL, "--trial-rollouts", 2)
    rollout = trained.episodes.load(new[0])

    assert len(new) == 3 and len(trained.episodes.ids()) == len(before) + 3
    assert (rollout.info.policy, list(rollout.info.targets)) == ("policy", ["speed"])
    assert np.corrcoef(rollout.actions[:-1, 1], np.diff(rollout.joints[:, 1]))[0, 1] > 0.5
    assert trained.models.names("reward") == ["reward", result["reward"]]
    assert trained.models.names("policy") == ["policy", result["policy"]]
    assert "tidy" in result["accuracy"] and result["trial"]["targets"] == {"speed": "p90"}
    assert "accuracy: tidy" in fpl("iterate", "--project", trained.root, "--rounds", 1).stdout


def test_the_oracle_makes_up_for_pairs_that_people_had_judged(project):
    names = [f"e{number}" for number in range(12)]
    for number, name in enumerate(names):
        project.episodes.add(make_episode(name, steps=2, truth={"speed": float(number)}))
    seen = [info.id for info in project.episodes.infos() if not info.held_out]
    project.judgements.add(
        Judgement(episode_a=a, episode_b=b, axis="speed", winner="a", annotator="script")
        for a, b in list(combinations(seen, 2))[4:]
    )
    run_until("training", "iterate", "--project", project.root, "--pairs", comb(len(seen), 2))


def test_a_real_project_never_gets_simulated_rollouts_or_the_oracle(project):
    project.episodes.add(make_episode(steps=2, simulated=False))
    run_until("fpl annotate", "iterate", "--project", project.root)
    assert (project.episodes.ids(), project.judgements.all()) == (["one"], [])


def test_an_empty_project_says_how_to_start(project):
    assert "fpl sim collect" in refusal("iterate", "--project", project.root)


def test_practice_stays_near_the_wish_and_inside_what_was_seen(trained):
    spec, rng = policy_spec(trained, None), np.random.default_rng(0)
    speed = next(axis for axis in spec.axes if axis.slug == "speed")
    drawn = [practice_profile(spec.axes, {"speed": speed.resolve("p90")}, rng)["speed"] for _ in range(200)]

    assert np.median(drawn) == pytest.approx(speed.resolve("p90"), abs=0.1)
    assert max(drawn) <= speed.percentiles[-1] and np.std(drawn) > 0.1


def test_a_suggestion_has_episodes_near_it_and_an_impossible_wish_has_none(trained):
    targets = Targets.of(trained, None)
    found = targets.suggest({"speed": False}, {})

    assert found.z["speed"] < 0 and found.episodes == 60
    assert found.near == (np.abs(targets.z["speed"] - found.z["speed"]) <= 0.5).sum() >= 5
    assert targets.support({"blue_bowl": "p100", "yellow_bowl": "p100"}).near == 0
    assert 'Did you mean "speed"' in refusal("targets", "--more", "sped", "--project", trained.root)


def test_a_practised_choice_takes_its_target_from_the_rollouts_that_were_asked_for_it(trained):
    shown = Targets.of(trained, None)
    source = trained.episodes.load(shown.episodes[0])
    names = [f"practice-{number}" for number in range(21)]
    for name in names:
        asked = {"id": name, "targets": {"blue_bowl": 1.2, "speed": 1.0}}
        trained.episodes.add(replace(source.first(0.2), info=source.info.model_copy(update=asked)))
    z = {slug: np.append(column, np.linspace(0.2, 0.6, 21)) for slug, column in shown.z.items()}
    practised = replace(shown, episodes=[*shown.episodes, *names], z=z)
    found = practised.suggest({"blue bowl": True, "speed": True}, {}).targets

    assert found["blue bowl"] == 0.5 and found["speed"].startswith("p")
    for unpractised in ({"blue_bowl": False}, {"blue_bowl": True, "yellow_bowl": False}):
        assert practised.suggest(unpractised, {}).targets["blue_bowl"].startswith("p")


def test_a_search_tries_each_quantile_and_puts_the_best_first(trained):
    search = documented("steering.md", "fpl targets --more speed --search")
    tried = fpl_json(*search, "--rollouts", 1, "--project", trained.root)

    assert {each["targets"]["speed"] for each in tried} == {"p95", "p85", "p70"}
    assert [each["success"] for each in tried] == sorted((each["success"] for each in tried), reverse=True)


def test_curves_sweep_each_axis_that_is_left_open(trained):
    fixed = [f"--target={axis}=p50" for axis in ("care", "blue_bowl", "orange_bowl", "yellow_bowl")]
    curves = documented("steering.md", "fpl policy eval --curves")
    points = fpl_json(*curves, *fixed, "--rollouts", 1, "--project", trained.root)

    assert [point["targets"]["speed"] for point in points] == ["p5", "p25", "p50", "p75", "p95"]
    assert all(point["interval"][0] <= point["success"] <= point["interval"][1] for point in points)
