"""Commands for the simulator."""

from typing import Annotated

import typer

from fpl_bringup.cli.common import HERE, JsonOption, ProjectOption, SeedOption, group, open_project, print_json

app, sim = group(), group("Make episodes and judgements in simulation.")
app.add_typer(sim, name="sim")


@sim.command()
def collect(
    project: ProjectOption = HERE,
    episodes: Annotated[int, typer.Option(min=1, max=100_000)] = 100,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Record scripted demonstrations that differ in bowl, speed and care."""
    from fpl_sim.collect import collect

    added = collect(open_project(project), episodes, seed)
    if json:
        print_json({"added": added})
    else:
        known = f"; {episodes - len(added)} of seed {seed} were there already" if len(added) < episodes else ""
        print(f"Added {len(added)} episodes{known}.")


@sim.command()
def judge(
    project: ProjectOption = HERE,
    pairs: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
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
