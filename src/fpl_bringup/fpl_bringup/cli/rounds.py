"""Commands for the loop as a whole: its rounds, and the choice of targets."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpl_bringup.cli import common
from fpl_bringup.cli.common import HERE, JsonOption, ProjectOption, TargetsOption, print_json, print_table
from fpl_core.errors import UserError

if TYPE_CHECKING:
    from fpl_bringup.steering.targets import Support
    from fpl_core.project import Project
    from fpl_sim.evaluate import Summary

app = common.group()


def _wanted(folder: Path, profile: str, targets: list[str] | None) -> tuple["Project", dict[str, Any]]:
    project = common.open_project(folder)
    return project, {**(project.profile(profile) if profile else {}), **common.assignments("--target", targets)}


def _words(option: str, text: str | None) -> list[str] | None:
    try:
        return None if text is None else shlex.split(text)
    except ValueError as error:
        raise UserError(f"{option} cannot be read: {error}.") from None


def _shown(targets: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{axis}: {target}" for axis, target in targets.items()) + "}"


def print_trials(tried: Sequence[tuple["Support", "Summary"]], json: bool) -> None:
    if json:
        print_json([asdict(support) | summary.model_dump() for support, summary in tried])
    else:
        rows = [[_shown(support.targets), support.near, *summary.row()] for support, summary in tried]
        print_table(["targets", "episodes near", *(tried[0][1].HEADER if tried else ())], rows)


@app.command()
def iterate(
    project: ProjectOption = HERE,
    profile: common.ProfileOption = "",
    target: TargetsOption = None,
    rounds: Annotated[
        int | None, typer.Option(min=0, help="Go on until there are this many. 0 only shows them.")
    ] = None,
    rollouts: Annotated[int, typer.Option(min=0, max=10_000, help="New rollouts in a round.")] = 50,
    pairs: Annotated[int, typer.Option(min=0, help="New judged pairs in a round.")] = 100,
    people: Annotated[bool, typer.Option("--people", help="In simulation, wait for people to judge.")] = False,
    trial_rollouts: Annotated[int, typer.Option(min=0, max=10_000, help="In simulation, to try the new policy.")] = 50,
    reward_options: Annotated[str | None, typer.Option(help="For `fpl reward train`. Default: as last round.")] = None,
    policy_options: Annotated[str | None, typer.Option(help="For `fpl policy train`. Default: as last round.")] = None,
    json: JsonOption = False,
) -> None:
    """Run a round: roll out, judge, learn the reward, learn the policy, try it. After a stop, it carries on."""
    from fpl_bringup.rounds.loop import Wishes, iterate
    from fpl_bringup.rounds.table import side_by_side

    opened, targets = _wanted(project, profile, target)
    options = _words("--reward-options", reward_options), _words("--policy-options", policy_options)
    results = iterate(opened, Wishes(targets, rollouts, pairs, people, trial_rollouts, *options), rounds)
    if json:
        print_json([result.model_dump() for result in results])
    else:
        print_table(*side_by_side(results))


@app.command()
def targets(
    project: ProjectOption = HERE,
    policy: common.LocalPolicyOption = None,
    more: Annotated[list[str] | None, typer.Option(metavar="AXIS", help="Suggest a high target for it.")] = None,
    less: Annotated[list[str] | None, typer.Option(metavar="AXIS", help="Suggest a low target for it.")] = None,
    profile: common.ProfileOption = "",
    target: TargetsOption = None,
    search: Annotated[bool, typer.Option("--search", help="Try combinations of quantiles in simulation.")] = False,
    rollouts: Annotated[int, typer.Option(min=1, max=10_000, help="For each profile that is tried.")] = 20,
    seed: Annotated[int, typer.Option(min=0, help="Not that of `fpl policy eval`, which can then confirm.")] = 1000,
    json: JsonOption = False,
) -> None:
    """Show how many training episodes lie near a profile, or suggest one."""
    from fpl_bringup.steering.targets import ENOUGH, NEAR, Targets

    opened, fixed = _wanted(project, profile, target)
    if both := sorted({*(more or ())} & {*(less or ())}):
        raise UserError(f"{both[0]} cannot be both --more and --less.")
    directions = dict.fromkeys(more or (), True) | dict.fromkeys(less or (), False)
    chooser = Targets.of(opened, policy)
    if search:
        return print_trials(chooser.search(directions, fixed, rollouts, seed), json)
    found = chooser.suggest(directions, fixed)
    if json:
        return print_json(asdict(found))
    print(f"{_shown(found.targets)} is, in z-scores, {_shown({axis: round(z, 1) for axis, z in found.z.items()})}.")
    print(f"{found.near} of {found.episodes} training episodes lie within {NEAR} of it on every axis.")
    print(f"The nearest is {found.nearest}, at {found.distance:.2f}.")
    if found.near < ENOUGH:
        print("The policy must compose this from its parts. Try it with care; `fpl iterate` adds examples of it.")
    return None


@app.command()
def steer(
    words: Annotated[str, typer.Argument(help="What you want more of, in your own words.")],
    project: ProjectOption = HERE,
    policy: common.LocalPolicyOption = None,
    apply: Annotated[bool, typer.Option("--apply", help="Set the targets on the running policy node.")] = False,
    namespace: common.NamespaceOption = "",
    json: JsonOption = False,
) -> None:
    """Find the targets that stand for an axis in new words. Refuses if the policy's axes do not explain it."""
    from fpl_bringup.steering.targets import Targets
    from fpl_bringup.steering.wishes import interpret

    wish = interpret(Targets.of(common.open_project(project), policy), words)
    if apply:
        from fpl_bringup.nodes.client import connected

        with connected(namespace) as client:
            client.set_targets(wish.targets)
    if json:
        print_json(asdict(wish))
    else:
        print(f"{_shown(wish.targets)} explains {wish.fit:.0%} of the scores that {wish.reward} gives on that.")
        print("The policy node has these targets now." if apply else "Add --apply to set them on the policy node.")
