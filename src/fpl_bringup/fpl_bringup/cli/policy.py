"""Commands for policies."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fpl_bringup.cli import fb
from fpl_bringup.cli.common import (
    HERE,
    BatchOption,
    JsonOption,
    LocalPolicyOption,
    NameOption,
    ProfileOption,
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
from fpl_bringup.cli.rounds import print_trials
from fpl_core.errors import UserError
from fpl_core.progress import note

if TYPE_CHECKING:
    from fpl_core.project import Project
    from fpl_policy.card import PolicyCard
    from fpl_policy.steering import Steering

GuidanceOption = Annotated[
    float | None, typer.Option(help="Above 1, exaggerate what the targets change. Default: the policy's own.")
]

app, policies = group(), group("Train a policy that takes reward targets, try it, and serve it.")
app.add_typer(policies, name="policy")
policies.add_typer(fb.policies)


def _pi05(description: str, *names: str) -> Any:
    return typer.Option(*names, help=f"π0.5: {description}", show_default=False)


@policies.command()
def train(
    project: ProjectOption = HERE,
    model: Annotated[
        Literal["pi05", "compact", "fb"] | None,
        typer.Option(help="Default: pi05, or compact if every episode is simulated and no π0.5 option is given."),
    ] = None,
    name: NameOption = None,
    reward: Annotated[list[str] | None, typer.Option(help="A reward model that scores. Default: the newest.")] = None,
    axis: Annotated[list[str] | None, typer.Option(help="An axis to condition on. Default: all.")] = None,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    base: Annotated[str | None, _pi05("the weights, by hub name or folder. Default: lerobot/pi05_droid.")] = None,
    statistics: Annotated[Path | None, _pi05("openpi's norm_stats.json. Default: the one in --base.")] = None,
    tokenizer: Annotated[str | None, _pi05("a hub name or folder. Default: that of --base, or PaliGemma's.")] = None,
    tuning: Annotated[Literal["full", "lora", "expert"] | None, _pi05("what is trained. Default: full.")] = None,
    accumulate: Annotated[int | None, _pi05("cut each batch into this many pieces, to save memory.")] = None,
    shard: Annotated[bool | None, _pi05("under torchrun, use FSDP and not DDP.", "--shard")] = None,
    augment: Annotated[bool | None, _pi05("crop, turn and recolour the pictures. Default: on.")] = None,
    checkpointing: Annotated[bool | None, _pi05("recompute activations to save memory. Default: on.")] = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Imitate every episode, good or bad, each under its own scores. After a stop, π0.5 carries on where it was."""
    opened = open_project(project)
    options: dict[str, Any] = {"base": base, "statistics": statistics, "tokenizer": tokenizer, "tuning": tuning}
    options |= {"shard": shard, "augment": augment, "checkpointing": checkpointing, "accumulate": accumulate}
    given = {option: value for option, value in options.items() if value is not None}
    if model == "compact" and given:
        raise UserError(f"--{next(iter(given))} is an option of π0.5. Leave it out, or use --model pi05.")
    compact = model == "compact" or not (model or given or any(not i.simulated for i in opened.episodes.infos()))
    from fpl_bringup.training.policy_training import score_and_train
    from fpl_learn.processes import is_main
    from fpl_policy.pi05.recipe import PI05_SCHEDULE, Recipe
    from fpl_policy.train import COMPACT_SCHEDULE

    schedule = (COMPACT_SCHEDULE if compact else PI05_SCHEDULE).changed(
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        accumulate=given.pop("accumulate", None),
        seed=seed,
    )
    card = score_and_train(opened, schedule, name, reward or (), axis or (), None if compact else Recipe(**given))
    if is_main():
        _report(card, json)


def _report(card: "PolicyCard", json: bool) -> None:
    if json:
        print_json(card.model_dump(mode="json"))
    else:
        print(f"Saved {card.name}, with the axes: {', '.join(axis.slug for axis in card.axes) or 'none'}.")
    if card.steering and not json:
        rows = [(axis, found.to_target, found.to_noise, found.ratio) for axis, found in card.steering.items()]
        print_table(("axis", "change by target", "change by noise", "ratio"), rows)
    if weak := [axis for axis, found in card.steering.items() if found.ratio < 1]:
        note(
            f"The targets for {', '.join(weak)} change the actions less than noise does. "
            "Raise guidance, train for longer, or add episodes that differ on them."
        )


def _steering(project: "Project", profile: str, targets: list[str] | None, guidance: float | None) -> "Steering":
    from fpl_policy.steering import GUIDANCE, Steering

    return Steering.of(project, profile, assignments("--target", targets)).changed(project, {GUIDANCE: guidance})


@policies.command("eval")
def evaluate(
    project: ProjectOption = HERE,
    policy: Annotated[str | None, typer.Option(help="A model, or ws://HOST:PORT. Default: the newest.")] = None,
    profile: ProfileOption = "",
    target: TargetsOption = None,
    guidance: GuidanceOption = None,
    delay: Annotated[int, typer.Option(min=0, max=8, help="Ticks that a chunk takes, while the arm moves on.")] = 0,
    rollouts: Annotated[int, typer.Option(min=1, max=10_000, help="For each point, with --curves.")] = 20,
    curves: Annotated[bool, typer.Option("--curves", help="Sweep each open axis from low to high.")] = False,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Roll a policy out in the simulator, without ROS."""
    from fpl_policy.loading import load_policy, policy_spec
    from fpl_sim.evaluate import Summary, evaluate

    opened = open_project(project)
    steering = _steering(opened, profile, target, guidance)
    if curves:
        from fpl_bringup.steering.targets import Targets

        tried = Targets.of(opened, policy).curves(steering.targets, rollouts, seed, steering.guidance, delay)
        return print_trials(tried, json)
    wanted, load = steering.resolve(policy_spec(opened, policy)), partial(load_policy, opened, policy)
    verdicts = evaluate(opened.robot("sim"), load, {"": wanted}, rollouts, seed, steering.guidance, delay)
    summary = Summary.of(verdicts[""])
    return print_json(summary.model_dump()) if json else print_table(summary.HEADER, [summary.row()])


@policies.command()
def serve(
    project: ProjectOption = HERE,
    policy: LocalPolicyOption = None,
    profile: ProfileOption = "",
    target: TargetsOption = None,
    guidance: GuidanceOption = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs a key in FPL_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 for any that is free.")] = 8000,
    stock_horizon: Annotated[
        int, typer.Option(min=1, help="Actions per reply to a stock client. openpi's DROID example insists on 10.")
    ] = 10,
    allow_simulated: Annotated[
        bool, typer.Option("--allow-simulated", help="Let stock clients use a policy that learned in simulation alone.")
    ] = False,
) -> None:
    """Serve a policy over openpi's protocol. The targets are for stock clients, which cannot name their own."""
    from fpl_policy.answering import Answerer, StockClients
    from fpl_policy.loading import load_policy, policy_card
    from fpl_policy.server import listen, serving

    opened = open_project(project)
    card, steering = policy_card(opened, policy), _steering(opened, profile, target, guidance)
    stock = StockClients(steering.resolve(card.spec), stock_horizon, allow_simulated)
    with listen(host, port) as listener:
        answerer = Answerer(card, load_policy(opened, card.name), stock, steering.guidance)
        answerer.warm_up(opened.settings.task)
        if card.simulated and not allow_simulated:
            note(f"{card.name} learned in simulation alone, so stock clients are refused without --allow-simulated.")
        with serving(answerer, listener) as (address, wait):
            print(f"Serving {card.name} at {address}", flush=True)
            wait()
