import json
import sys
from dataclasses import replace

from fpl_bringup.demo import live as stage
from fpl_bringup.demo.report import write_report
from fpl_core.project import Project
from fpl_policy.loading import policy_spec


def test_the_demo_ends_in_a_normal_project_with_a_live_scored_episode(demo):
    project, figures = Project.open(demo.report.parent), json.loads(json.dumps(demo.figures()))
    (live,) = demo.live
    info = project.episodes.load(live.episode).info

    assert set(figures["steering"]) == set(figures["unsteered"]) == {"blue", "orange", "yellow"}
    assert (info.source, info.policy, set(info.targets)) == ("rollout", "policy", {"blue_bowl", "speed"})
    assert info.steps > 15 and set(live.scores) == set(demo.reward_accuracy)
    assert figures["left_out"] is None


def test_the_report_stands_alone(demo):
    page = demo.report.read_text()

    assert "data:video/mp4" in page and "data:image/svg+xml" in page and "every axis open" in page
    assert (demo.report.parent / "steering.png").stat().st_size > 10_000


def test_without_ros_the_live_episodes_still_run_and_the_report_says_what_was_left_out(demo, trained, monkeypatch):
    monkeypatch.setitem(sys.modules, "fpl_bringup.nodes.steered", None)
    monkeypatch.setattr(stage, "LIVE", stage.LIVE[:1])
    live, left_out = stage.steer_live(trained, policy_spec(trained, None), seed=1)
    result = replace(demo, live=live, left_out=left_out, report=trained.root / "report.html")
    write_report(trained, result)
    info, page = trained.episodes.info(live[0].episode), result.report.read_text()

    assert (info.policy, set(info.targets)) == ("policy", {"blue_bowl", "speed"})
    assert set(live[0].scores) == set(demo.reward_accuracy)
    assert [episode.bowl for episode in live[:-1]] in ([], [None])  # Only a miss is tried again.
    assert "safety envelope" in page and "data:video/mp4" in page and "fpl rollout" not in page
