"""Commands for progress rewards."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from fpl_core.errors import UserError
from fpl_core.progress import track

if TYPE_CHECKING:
    from fpl_reward.progress.errors import ErrorReport
    from fpl_reward.progress.examples import Labeller

app, reward, progress = group(), group(), group("Grade how much of its task an episode got done, with no labels.")
app.add_typer(progress, name="progress")

ARM = "arm"
ModelOption = Annotated[str | None, typer.Option(help="A progress model of the project. Default: the newest.")]
PromptOption = Annotated[
    str | None, typer.Option(metavar="FILE|builtin", help="With {task} in it. Default: from the model's card.")
]
CameraOption = Annotated[str | None, typer.Option(help="One that shows the goal. Default: exterior; for compact, all.")]
FramesOption = Annotated[int | None, typer.Option(help="How many are read, first to last. Default: 16.")]
SizeOption = Annotated[int | None, typer.Option(help="Pixels along a frame's longer side.")]
Bf16Option = Annotated[bool | None, typer.Option(help="Keep and run the weights in bfloat16. Default: on a GPU.")]


@progress.command()
def add(
    model: Annotated[str, typer.Argument(help="A hub name or folder, such as teetone/RoboReward-4B.")],
    project: ProjectOption = HERE,
    name: NameOption = None,
    prompt: PromptOption = None,
    camera: CameraOption = None,
    frames: FramesOption = None,
    image_size: SizeOption = None,
    bf16: Bf16Option = None,
) -> None:
    """Make a vision-language model one of the project's reward models, as it is."""
    opened = open_project(project)
    from fpl_reward.progress.train import ProgressRecipe, add_progress

    card = add_progress(opened, ProgressRecipe(model, name, prompt, camera, frames, image_size, bf16))
    assert card.backbone.kind == "progress"
    print_table([f"Saved {card.name}. It is asked:"], ([line] for line in card.backbone.prompt.splitlines()))


@progress.command()
def examples(
    labeller: Annotated[
        str, typer.Option(metavar="arm|MODEL|URL#MODEL", help="A rule on the recorded arm, or a model that sees.")
    ],
    episodes: Annotated[
        list[str] | None, typer.Argument(metavar="[EPISODE]...", help="Default: those recorded as successes.")
    ] = None,
    project: ProjectOption = HERE,
    everything: Annotated[bool, typer.Option("--all", help="Episodes with no recorded outcome succeeded too.")] = False,
    writer: Annotated[str | None, typer.Option(help="The model that proposes instructions. Default: the same.")] = None,
    camera: Annotated[str | None, typer.Option(help="What the model is shown. Default: exterior.")] = None,
    cuts: Annotated[int | None, typer.Option(min=0, max=100, help="Per episode. Default: 4, or 24 for arm.")] = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Make graded examples from successes, by cutting them short and by changing their instructions."""
    opened = open_project(project)
    from fpl_reward.progress.examples import make_examples, successes

    infos = successes(opened, episodes or (), everything)
    chosen: Labeller
    if labeller == ARM:
        from fpl_reward.progress.arm_labels import ArmLabeller

        if writer or camera:
            raise UserError("--writer and --camera are for a model. Leave them out with `--labeller arm`.")
        chosen = ArmLabeller(opened.episodes.load(info.id) for info in track(infos, "Reading the arm"))
    else:
        from fpl_learn.language import language_model
        from fpl_reward.progress.language_labels import LanguageLabeller

        viewer = language_model(labeller, opened.cache)
        chosen = LanguageLabeller(viewer, language_model(writer, opened.cache) if writer else viewer, camera)
    made = make_examples(opened, infos, chosen, chosen.cuts if cuts is None else cuts, seed)
    counts = Counter((example.kind, example.level) for example in made.examples)
    by_kind = {kind: [counts[kind, level] for level in range(1, 6)] for kind, _ in counts}
    if json:
        print_json(made.model_dump(mode="json", exclude={"examples"}) | {"levels": by_kind})
    else:
        print(f"Made {len(made.examples)} {made.labels} examples; validation threw out {made.rejected} more.")
        print_table(["level", *"12345"], ([kind, *row] for kind, row in by_kind.items()))


@reward.command("train --kind progress")
def train(
    project: ProjectOption = HERE,
    backbone: Annotated[
        str | None, typer.Option(help="compact, or a vision-language model. Default: RoboReward-4B.")
    ] = None,
    name: NameOption = None,
    prompt: PromptOption = None,
    camera: CameraOption = None,
    frames: FramesOption = None,
    image_size: SizeOption = None,
    bf16: Bf16Option = None,
    lora_rank: Annotated[int | None, typer.Option(min=1, max=512, help="Of the adapters. Default: 16.")] = None,
    clipped: Annotated[bool, typer.Option(help="Use the examples that were cut short.")] = True,
    relabelled: Annotated[bool, typer.Option(help="Use those with another instruction.")] = True,
    hold_out: Annotated[bool, typer.Option(help="Keep a fifth of the episodes for measuring the error.")] = True,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    save_every: Annotated[float, typer.Option(min=0, help="Seconds between checkpoints.")] = 600,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Train a progress model on the examples of `fpl progress examples`. After a kill, the same command resumes."""
    opened = open_project(project)
    from fpl_learn.processes import is_main
    from fpl_reward.progress.train import ProgressRecipe, train_progress

    inputs = backbone, name, prompt, camera, frames, image_size, bf16, lora_rank
    recipe = ProgressRecipe(*inputs, clipped, relabelled, hold_out, steps, batch_size, learning_rate, seed)
    card = train_progress(opened, recipe, save_every)
    if not is_main():
        return
    if json:
        print_json(card.to_json())
    else:
        print(
            f"Saved {card.name}, from {card.training['examples']} examples. Check it: fpl reward eval --kind progress"
        )


@reward.command("eval --kind progress")
def evaluate(
    project: ProjectOption = HERE,
    model: ModelOption = None,
    bench: Annotated[
        Path | None, typer.Option(metavar="DIR", help="In RoboRewardBench's layout. Default: held-out made examples.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Measure a progress model's error and its rate of false successes."""
    opened = open_project(project)
    from fpl_reward.progress.bench import bench_errors, read_bench
    from fpl_reward.progress.grading import progress_scoring
    from fpl_reward.progress.model import ProgressModel
    from fpl_reward.progress.train import held_out_errors

    scoring, listed = progress_scoring(opened, model), read_bench(bench) if bench else None
    scorer = scoring.scorer
    assert isinstance(scorer, ProgressModel)
    report = bench_errors(scorer, *listed) if listed else held_out_errors(opened, scoring.card, scorer)
    if json:
        print_json({"model": scoring.card.name, **report.model_dump()})
    else:
        print(f"{scoring.card.name}, on {bench or 'made examples of episodes that it never trained on'}:")
        _print_errors(report)


def _print_errors(report: "ErrorReport") -> None:
    rows = [*report.sources.items(), ("pooled", report.pooled)]
    print_table(
        ["source", "examples", "MAE", "false successes", "always 3"],
        [(name, *errors.model_dump().values()) for name, errors in rows],
    )
    print(f"MAE as a mean over sources: {report.mae_over_sources:.3f}")


@progress.command()
def grade(
    episodes: Annotated[
        list[str] | None, typer.Argument(metavar="[EPISODE|PATH]...", help="Default: every episode.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="TEXT", help="Default: each episode's own instruction.")] = None,
    project: ProjectOption = HERE,
    model: ModelOption = None,
    json: JsonOption = False,
) -> None:
    """Give each episode a level from 1 to 5 and a reward from 0 to 1. The table starts with the least sure."""
    opened = open_project(project)
    from fpl_reward.progress.grading import graded, progress_scoring

    found = graded(opened, progress_scoring(opened, model), episodes or (), task)
    if json:
        print_json(
            [
                {"episode": score.episode, "model": score.model, **each.to_json()}
                | {"curve": score.trace.values.cumsum().clip(0, 1).tolist(), "times": score.trace.times.tolist()}
                for score, each in found
            ]
        )
    else:
        rows = [(score.episode, each.level, each.score, each.reward, each.confidence) for score, each in found]
        print_table(["episode", "level", "score", "reward", "confidence"], sorted(rows, key=lambda row: row[-1]))


@progress.command()
def propose(
    project: ProjectOption = HERE,
    model: ModelOption = None,
    pairs: Annotated[int, typer.Option(min=1, max=100_000, help="At most.")] = 300,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Propose judgements on task completion. They are kept apart from people's."""
    opened = open_project(project)
    from fpl_reward.progress import grading

    count = len(grading.propose(opened, grading.progress_scoring(opened, model), pairs, seed))
    if json:
        print_json({"proposed": count})
    else:
        print(f"Proposed {count} model-labelled judgements. Only `fpl reward train --proposed` uses them.")
