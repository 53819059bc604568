"""Commands for the simulator."""

from typing import Annotated

import typer

from fpl_bringup.cli.common import (
    HERE,
    JsonOption,
    ProjectOption,
    SeedOption,
    group,
    open_project,
    print_json,
    print_table,
)

app, sim = group(), group("Make episodes and judgements in simulation.")
app.add_typer(sim, name="sim")


@sim.command()
def collect(
    project: ProjectOption = HERE,
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="How many to add.")] = 100,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Record scripted demonstrations that differ in bowl, speed and care."""
    from fpl_sim.collect import collect

    _report_added(collect(open_project(project), episodes, seed), episodes, seed, json)


@sim.command()
def play(
    project: ProjectOption = HERE,
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="How many to add.")] = 150,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Record the arm wandering above the table. The oracle judges it on the axes left, right and ahead."""
    from fpl_sim.play import play

    _report_added(play(open_project(project), episodes, seed), episodes, seed, json)


def _report_added(added: list[str], episodes: int, seed: int, json: bool) -> None:
    if json:
        print_json({"added": added})
    else:
        known = f"; {episodes - len(added)} of seed {seed} were there already" if len(added) < episodes else ""
        print(f"Added {len(added)} episodes{known}.")


@sim.command()
def judge(
    project: ProjectOption = HERE,
    pairs: Annotated[int, typer.Option(min=1, max=1_000_000, help="New pairs to judge.")] = 100,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Have the oracle judge new pairs of simulated episodes on every axis."""
    from fpl_sim.oracle import judge_project

    judgements = judge_project(open_project(project), pairs, seed)
    if json:
        print_json({"pairs": pairs, "judgements": len(judgements)})
    else:
        print(f"Added {len(judgements)} scripted judgements on {pairs} pairs.")


@sim.command()
def reach(
    region: Annotated[str, typer.Argument(help="left, right or ahead.")],
    project: ProjectOption = HERE,
    policy: Annotated[str | None, typer.Option(help="A model, or ws://HOST:PORT. Default: the newest.")] = None,
    rollouts: Annotated[int, typer.Option(min=1, max=10_000, help="Each starts from another pose.")] = 20,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Set the region's axis to 1, and count how often a policy that learned from play ends there."""
    from fpl_core.profiles import resolve_profile
    from fpl_policy.loading import load_policy
    from fpl_sim.reaching import Reaches, reach
    from fpl_sim.world import World

    opened = open_project(project)
    loaded = load_policy(opened, policy)
    profile = resolve_profile(loaded.spec.name, loaded.spec.axes, {region: 1})
    found = Reaches.of(reach(World(opened.robot("sim")), loaded, profile, region, rollouts, seed))
    if json:
        print_json(found.model_dump())
    else:
        row = found.rollouts, found.success, "{:.2f} to {:.2f}".format(*found.interval), 100 * found.distance
        print_table(("rollouts", "success", "95% interval", "distance (cm)"), [row])
