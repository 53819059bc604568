import json

from fpl_core.project import Project


def test_the_demo_ends_in_a_normal_project_with_a_live_scored_episode(demo):
    project, figures = Project.open(demo.report.parent), json.loads(json.dumps(demo.figures()))
    (live,) = demo.live
    info = project.episodes.load(live.episode).info

    assert set(figures["steering"]) == set(figures["unsteered"]) == {"blue", "orange", "yellow"}
    assert (info.source, info.policy, set(info.targets)) == ("rollout", "policy", {"blue_bowl", "speed"})
    assert info.steps > 15 and set(live.scores) == set(demo.reward_accuracy)


def test_the_report_stands_alone(demo):
    page = demo.report.read_text()

    assert "data:video/mp4" in page and "data:image/svg+xml" in page and "every axis open" in page
    assert (demo.report.parent / "steering.png").stat().st_size > 10_000
