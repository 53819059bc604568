"""Commands for reward models and scores."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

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
    group,
    open_project,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from fpl_reward.card import Accuracy

app, reward = group(), group("Learn a reward from judgements, and check it.")
app.add_typer(reward, name="reward")
ModelOption = Annotated[str | None, typer.Option(help="A reward model of the project. Default: the newest.")]


@reward.command()
def train(
    project: ProjectOption = HERE,
    backbone: Annotated[
        str | None, typer.Option(help="compact, or a Qwen3-VL, Qwen3.5 or SmolVLM2 model. Default: Qwen3-VL-4B.")
    ] = None,
    name: NameOption = None,
    inputs: Annotated[Literal["both", "pixels", "state"], typer.Option(help="What compact reads.")] = "both",
    layout: Annotated[Literal["shared", "per-axis"] | None, typer.Option(help="per-axis is as published.")] = None,
    image_size: Annotated[int | None, typer.Option(help="Pixels along each side of a frame.")] = None,
    period: Annotated[float | None, typer.Option(help="Seconds between the frames that are read.")] = None,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    hold_out: Annotated[bool, typer.Option(help="Keep a fifth of the episodes for measuring accuracy.")] = True,
    annotator: Annotated[str | None, typer.Option(help="Learn from this person's judgements alone.")] = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Train one model that scores any episode on any axis."""
    opened = open_project(project)
    from fpl_reward.train import RewardRecipe, train_reward

    recipe = RewardRecipe(
        backbone, name, inputs, layout, image_size, period, steps, batch_size, learning_rate, hold_out, seed, annotator
    )
    card = train_reward(opened, recipe)
    if json:
        print_json(card.model_dump(mode="json", exclude={"episodes", "trained_on"}))
    else:
        print(f"Saved {card.name}. On held-out episodes:")
        _print_accuracy({axis.slug: axis.held_out for axis in card.axes})


@reward.command("eval")
def evaluate(project: ProjectOption = HERE, model: ModelOption = None, json: JsonOption = False) -> None:
    """Measure agreement with the judgements between episodes that the model never trained on."""
    from fpl_reward.scoring import Scoring

    opened = open_project(project)
    scoring = Scoring(opened, model)
    accuracy = scoring.accuracy(scoring.unseen(opened.judgements.all()))
    if json:
        print_json({"model": scoring.card.name, "axes": {axis: found.model_dump() for axis, found in accuracy.items()}})
    else:
        _print_accuracy({axis.slug: accuracy.get(axis.slug) for axis in scoring.card.axes})


def _print_accuracy(axes: Mapping[str, "Accuracy | None"]) -> None:
    rows = [
        (axis, a.pairs, a.accuracy, "{:.2f} to {:.2f}".format(*a.interval), a.duration_alone)
        if a
        else (axis, 0, None, None, None)
        for axis, a in axes.items()
    ]
    print_table(["axis", "pairs", "accuracy", "95% interval", "duration alone"], rows)


@app.command()
def score(
    episodes: Annotated[
        list[str] | None, typer.Argument(metavar="[EPISODE|PATH]...", help="Default: every episode.")
    ] = None,
    axis: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="In any words. Default: as trained.")] = None,
    project: ProjectOption = HERE,
    model: ModelOption = None,
    json: JsonOption = False,
) -> None:
    """Score episodes, or recordings that were never imported."""
    from fpl_reward.scoring import Scoring

    scoring = Scoring(open_project(project), model)
    scores = scoring.score(episodes or scoring.readable(), axis or ())
    if json:
        print_json([score.to_json() for score in scores])
    else:
        slugs = [each.slug for each in scoring.axes(axis or ())]
        rows = [scores[start : start + len(slugs)] for start in range(0, len(scores), len(slugs))]
        print_table(["z-scores", *slugs], [(row[0].episode, *(score.z for score in row)) for row in rows])
