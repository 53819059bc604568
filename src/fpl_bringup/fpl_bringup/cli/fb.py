"""Commands for forward-backward policies."""

import math
from dataclasses import asdict
from typing import Annotated, Any

import typer

from fpl_bringup.cli.common import (
    HERE,
    JsonOption,
    NameOption,
    ProjectOption,
    SeedOption,
    group,
    open_project,
    print_json,
    print_table,
)
from fpl_core.errors import UserError

policies = group()


def _pretraining(description: str, **limits: Any) -> Any:
    return typer.Option(help=f"Pre-training: {description}", show_default=False, **limits)


@policies.command("train --model fb")
def train(
    project: ProjectOption = HERE,
    name: NameOption = None,
    axis: Annotated[list[str] | None, typer.Option(help="An axis to learn. Default: all that beat chance.")] = None,
    steps: Annotated[int | None, typer.Option(min=0, help="Of fine-tuning. 0 stops after the search.")] = None,
    imitation: Annotated[
        float | None, typer.Option(min=0, max=1000, help="How firmly fine-tuning keeps to the recorded actions.")
    ] = None,
    encoder: Annotated[
        str | None, _pretraining("a frozen image encoder, by hub name or folder. Default: none.")
    ] = None,
    dimensions: Annotated[int | None, _pretraining("the length of a task vector.", min=2, max=256)] = None,
    width: Annotated[int | None, _pretraining("the networks' width.", min=8, max=2048)] = None,
    pretraining_steps: Annotated[int | None, _pretraining("how many steps.", min=1)] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Pre-train again, even if a kept one would do.")] = False,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Learn from unlabelled play and a few judgements, with no reward model. Pre-training is done once and kept."""
    opened = open_project(project)
    if imitation is not None and (steps == 0 or math.isnan(imitation)):
        raise UserError("--imitation takes a number, and acts on fine-tuning. Leave it out, or give --steps above 0.")
    from fpl_bringup.training.fb_training import project_answers
    from fpl_policy.fb.learning import FINE_TUNING
    from fpl_policy.fb.pretraining import Wishes
    from fpl_policy.fb.train import train_fb

    wishes = Wishes(encoder, dimensions, width, pretraining_steps, afresh)
    fine_tuning = None if steps == 0 else FINE_TUNING.changed(steps=steps, seed=seed)
    card = train_fb(opened, project_answers(opened), name, axis or (), wishes, fine_tuning, imitation, seed)
    if json:
        return print_json(card.model_dump(mode="json"))
    assert card.model.kind == "fb"
    print(f"Saved {card.name}. Its targets are weights, and with none it holds still.")
    rows = [(slug, found.decided, found.accuracy) for slug, found in card.model.evidence.items()]
    return print_table(("axis", "judgements", "cross-validated accuracy"), rows)


@policies.command()
def rank(
    project: ProjectOption = HERE,
    policy: Annotated[str | None, typer.Option(help="One trained with --model fb. Default: the newest.")] = None,
    axis: Annotated[str | None, typer.Option(help="The axis to sort by. Default: the policy's first.")] = None,
    json: JsonOption = False,
) -> None:
    """List the episodes from best to worst, by a forward-backward policy's task vectors."""
    opened = open_project(project)
    from fpl_policy.fb.ranking import rank

    ranked = rank(opened, policy, axis)
    if json:
        print_json([asdict(each) for each in ranked])
    else:
        print_table(
            ["episode", *(ranked[0].z if ranked else ())], [[each.episode, *each.z.values()] for each in ranked]
        )
