"""Commands for policies."""

from functools import partial
from typing import Annotated, Literal

import typer

from fpl_bringup.cli.common import (
    HERE,
    BatchOption,
    JsonOption,
    NameOption,
    ProjectOption,
    RateOption,
    SeedOption,
    StepsOption,
    TargetsOption,
    assignments,
    group,
    open_project,
    print_json,
    print_table,
)

app, policies = group(), group("Train a policy that takes reward targets, and try it.")
app.add_typer(policies, name="policy")


@policies.command()
def train(
    project: ProjectOption = HERE,
    model: Annotated[Literal["compact"], typer.Option(help="The architecture.")] = "compact",
    name: NameOption = None,
    reward: Annotated[str | None, typer.Option(help="The reward model that scores. Default: the newest.")] = None,
    axis: Annotated[list[str] | None, typer.Option(help="An axis to condition on. Default: all.")] = None,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Imitate every episode, good or bad, each under its own scores."""
    opened = open_project(project)
    from fpl_bringup.policy_training import score_and_train
    from fpl_policy.train import COMPACT_SCHEDULE

    schedule = COMPACT_SCHEDULE.changed(steps=steps, batch_size=batch_size, learning_rate=learning_rate, seed=seed)
    card = score_and_train(opened, schedule, name, reward, axis or ())
    if json:
        print_json(card.model_dump(mode="json"))
    else:
        print(f"Saved {card.name}, with the axes: {', '.join(axis.slug for axis in card.axes) or 'none'}.")


@policies.command("eval")
def evaluate(
    project: ProjectOption = HERE,
    policy: Annotated[str | None, typer.Option(help="A model, or ws://HOST:PORT. Default: the newest.")] = None,
    profile: Annotated[str, typer.Option(help="A profile of fpl.yaml.")] = "",
    target: TargetsOption = None,
    rollouts: Annotated[int, typer.Option(min=1, max=10_000)] = 20,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Roll a policy out in the simulator, without ROS."""
    from fpl_policy.loading import load_policy, policy_spec
    from fpl_policy.steering import Steering
    from fpl_sim.evaluate import Summary, evaluate

    opened = open_project(project)
    wanted = Steering.of(opened, profile, assignments("--target", target)).resolve(policy_spec(opened, policy))
    verdicts = evaluate(opened.robot("sim"), partial(load_policy, opened, policy), {"": wanted}, rollouts, seed)
    summary = Summary.of(verdicts[""])
    if json:
        print_json(summary.model_dump())
    else:
        print_table(summary.HEADER, [summary.row()])
