"""Commands for reward models and scores."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fpl_bringup.cli import demonstration, progress
from fpl_bringup.cli.common import (
    HERE,
    BatchOption,
    JsonOption,
    ModelOption,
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
from fpl_core.errors import UserError
from fpl_core.progress import note

if TYPE_CHECKING:
    from fpl_reward.card import Accuracy

app, reward = group(), group("Learn a reward from judgements, and check it.")
app.add_typer(reward, name="reward")
for kind in (progress, demonstration):
    reward.add_typer(kind.reward)


@reward.command()
def train(
    project: ProjectOption = HERE,
    kind: Annotated[
        Literal["preference", "progress", "demonstration"], typer.Option(help="Each has its own options and --help.")
    ] = "preference",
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
    accumulate: Annotated[int | None, typer.Option(help="Batches per step, shared among torchrun's processes.")] = None,
    lora_rank: Annotated[int | None, typer.Option(help="Tune adapters of this rank. Default: all weights.")] = None,
    bf16: Annotated[bool | None, typer.Option(help="Compute in bfloat16. Default: on a GPU.")] = None,
    window: Annotated[int | None, typer.Option(help="Steps that are read as one sequence. Default: 96.")] = None,
    proposed: Annotated[bool, typer.Option("--proposed", help="Also learn from `fpl progress propose`.")] = False,
    start_from: Annotated[str | None, typer.Option(help="A progress model whose weights to start with.")] = None,
    fsdp: Annotated[bool, typer.Option("--fsdp", help="Under torchrun, shard the weights.")] = False,
    save_every: Annotated[float, typer.Option(min=0, help="Seconds between checkpoints.")] = 600,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Train one model that scores any episode on any axis. After a kill, the same command resumes."""
    opened = open_project(project)
    from fpl_learn.processes import is_main
    from fpl_reward.train import RewardRecipe, train_reward

    recipe = RewardRecipe(
        backbone=backbone,
        name=name,
        inputs=inputs,
        layout=layout,
        image_size=image_size,
        period_s=period,
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        hold_out=hold_out,
        seed=seed,
        annotator=annotator,
        accumulate=accumulate,
        lora_rank=lora_rank,
        bf16=bf16,
        window=window,
        proposed=proposed,
        start_from=start_from,
    )
    card = train_reward(opened, recipe, fsdp, save_every)
    if not is_main():
        return
    if json:
        print_json(card.to_json())
    else:
        print(f"Saved {card.name}. On held-out episodes:")
        _print_accuracy({axis.slug: axis.held_out for axis in card.axes})
        _print_warnings({axis.slug: axis.warnings for axis in card.axes})


@reward.command("eval")
def evaluate(
    project: ProjectOption = HERE,
    model: ModelOption = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: reports/MODEL.html in the project.")
    ] = None,
    probes: Annotated[int, typer.Option(min=0, max=1000, help="Episodes to freeze, reverse and replace.")] = 12,
    json: JsonOption = False,
) -> None:
    """Check a model against episodes that it never trained on, and write a report with its worst mistakes.

    With --kind progress, it has other options.
    """
    from fpl_reward import evaluation
    from fpl_reward.report import write_report
    from fpl_reward.scoring import Scoring

    if report and (report.suffix != ".html" or report.is_dir()):
        raise UserError(f"The report is a web page, and {report} cannot hold one. Name a file that ends in .html.")
    opened = open_project(project)
    scoring = Scoring(opened, model)
    if scoring.card.kind == "progress":
        if report:
            raise UserError(f"{scoring.card.name} is a progress model, which has no web report. Leave --report out.")
        progress.evaluate(project, scoring.card.name, None, json)
        return
    found = evaluation.evaluate(opened, scoring, probes)
    report = report or opened.root / "reports" / f"{scoring.card.name}.html"
    write_report(opened, scoring.card, found, report)
    if json:
        print_json(found.to_json() | {"report": str(report)})
    else:
        _print_accuracy({slug: axis.held_out for slug, axis in found.axes.items()})
        _print_warnings({slug: axis.warnings for slug, axis in found.axes.items()})
        print(f"\nThe whole report: {report}")


def _print_warnings(axes: Mapping[str, Sequence[str]]) -> None:
    if rows := [(slug, warning) for slug, warnings in axes.items() for warning in warnings]:
        print()
        print_table(["axis", "warning"], rows)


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
    from fpl_core.grades import described
    from fpl_core.store.rewards import find_reward, newest_of_each_kind
    from fpl_learn.processes import is_main
    from fpl_reward.routing import score_axes
    from fpl_reward.scoring import Scoring

    opened = open_project(project)
    load = cache(partial(Scoring, opened, together=True))
    scores = score_axes(opened, load, model, episodes or (), axis or ())
    if not is_main():
        return
    for other in newest_of_each_kind(opened.models)[1:] if not (model or axis) else ():
        note(f"The {other.kind} model {other.name} was not asked. Name it with --model, or its axis with --axis.")
    if json:
        print_json(list(map(described, scores)))
    else:
        width = len(axis or load(find_reward(opened.models, model)).axes())
        slugs = [each.axis for each in scores[:width]]
        rows = [scores[start : start + width] for start in range(0, len(scores), width)]
        print_table(["z-scores", *slugs], [(row[0].episode, *(score.z for score in row)) for row in rows])
