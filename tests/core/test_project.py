import pytest

from fpl_core.axes import Axis, AxisScale
from fpl_core.errors import UserError
from fpl_core.profiles import PolicyAxis, resolve_profile
from fpl_core.project import Project

SPEED = PolicyAxis(
    slug="speed", question="speed", scale=AxisScale(mean=0, std=1), percentiles=[p / 25 - 2 for p in range(101)]
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tsak: x", 'unknown key "tsak".*Did you mean "task"'),
        ("robots: {droid: {envelope: {max_forse: 5}}}", 'envelope.max_forse.*Did you mean "max_force"'),
        ("robots: {droid: {envelope: {max_force: .nan}}}", "max_force"),
        ("robots: {droid: {envelope: {upper: [9, 1, 1, -1, 1, 4, 1]}}}", "joint 1 needs"),
        ("robots: {droid: {simulated: true}}", "cannot be changed"),
        ("robots: {lab: {}}", "base: droid"),
        ("task: a\ntask: b", "repeats the key"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("task: " + "[" * 100 + "]" * 100, "nesting"),
        ("format: 2", "Upgrade"),
        ("format: '1'", "plain number"),
    ],
)
def test_a_mistake_in_the_settings_is_named(project, text, message):
    (project.root / "fpl.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        Project.open(project.root)


def test_a_project_changes_single_values_of_a_robot(project):
    (project.root / "fpl.yaml").write_text("robots: {lab: {base: droid_franka_hand, cameras: {wrist: null}}}")
    robot = Project.open(project.root).robot("lab")

    assert list(robot.cameras) == ["exterior"]
    assert (robot.gripper.closure(0.04), robot.gripper.closure(0.0), robot.simulated) == (0, 1, False)


@pytest.mark.parametrize(("target", "z"), [(1.5, 1.5), (2, 2), ("-1e-1", -0.1), ("p90", 1.6), ("P50", 0), (3, 3)])
def test_a_target_is_a_number_or_a_quantile(target, z):
    assert resolve_profile("p", [SPEED], {"speed": target}) == {"speed": pytest.approx(z)}


@pytest.mark.parametrize("target", [float("nan"), "inf", 3.1, "p101", "fast", True, [1], None])
def test_any_other_target_is_refused_with_the_choices(target):
    with pytest.raises(UserError, match=r"from -3.0 to 3.0, a quantile from p0 to p100, or any"):
        resolve_profile("p", [SPEED], {"speed": target})


def test_any_leaves_an_axis_open_and_a_misspelt_axis_is_refused():
    assert resolve_profile("p", [SPEED], {"speed": "any"}) == {}
    with pytest.raises(UserError, match=r'no axis "sped".*Did you mean "speed"'):
        resolve_profile("p", [SPEED], {"sped": 1})


def test_axes_that_differ_only_in_symbols_keep_different_slugs():
    assert Axis.from_wording(" Blue_Bowl ") == Axis(slug="blue_bowl", question="blue bowl")
    assert Axis.from_wording("force < 5").slug != Axis.from_wording("force > 5").slug
