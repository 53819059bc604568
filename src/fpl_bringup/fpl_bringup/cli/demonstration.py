"""Commands for rewards from demonstrations, and for planning with them."""

from contextlib import ExitStack
from pathlib import Path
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
    assignments,
    group,
    open_project,
    print_json,
    print_table,
)
from fpl_bringup.cli.robot import NamespaceOption
from fpl_core.errors import UserError, choices
from fpl_core.progress import note

app, reward, demonstrations = group(), group(), group("Say what episodes demonstrate, for a reward from a sentence.")
app.add_typer(demonstrations, name="demonstrations")
Instruction = Annotated[str, typer.Argument(metavar="SENTENCE", help='Such as "stay away from the laptop".')]
Episodes = Annotated[list[str], typer.Argument(metavar="EPISODE...", help="Ids, as `fpl episodes` lists them.")]
AtOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=X,Y,Z", help="An object's place in the base frame (m). One number is a surface."),
]
MaskOption = Annotated[str | None, typer.Option(metavar="ENTRIES", help="What matters, such as tool.x,tool.y,laptop.")]
LanguageOption = Annotated[
    str | None, typer.Option(metavar="NAME|FOLDER|URL#MODEL", help="Proposes the mask. Default: keywords do.")
]
YesOption = Annotated[bool, typer.Option("--yes", help="Accept what is proposed without asking.")]


@demonstrations.command()
def add(
    instruction: Instruction,
    episodes: Episodes,
    project: ProjectOption = HERE,
    at: AtOption = None,
    mask: MaskOption = None,
    language_model: LanguageOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Name episodes as demonstrations of a sentence. A vague one is clarified from how they move."""
    opened = open_project(project)
    from fpl_bringup.demonstrating.instructing import Instructing, typed_places

    places = typed_places(assignments("--at", at))
    stored = Instructing(opened, mask, language_model, yes).add(instruction, episodes, places)
    if json:
        return print_json(stored.model_dump(mode="json"))
    return print(f'Stored {len(set(episodes))} for "{stored.instruction}", which depends on {" ".join(stored.kept)}.')


@demonstrations.command("mask")
def change_mask(
    instruction: Instruction,
    project: ProjectOption = HERE,
    mask: MaskOption = None,
    language_model: LanguageOption = None,
    yes: YesOption = False,
) -> None:
    """Change which state entries a sentence depends on."""
    opened = open_project(project)
    from fpl_bringup.demonstrating.instructing import Instructing

    stored = Instructing(opened, mask, language_model, yes).change_mask(instruction)
    print(f'"{stored.instruction}" now depends on {" ".join(stored.kept)}. Train again to use that.')


@demonstrations.command("list")
def list_demonstrations(project: ProjectOption = HERE, json: JsonOption = False) -> None:
    """Show each sentence with its mask and its episodes."""
    from fpl_reward.demonstration.store import Demonstrations

    store = Demonstrations(open_project(project))
    shown = store.all()
    rows = [
        (mask, episodes)
        for instruction, mask in sorted(store.masks().items())
        if (episodes := [each.episode for each in shown if each.instruction == instruction])
    ]
    if json:
        return print_json([mask.model_dump(mode="json") | {"episodes": episodes} for mask, episodes in rows])
    cells = [(mask.instruction, " ".join(mask.kept), mask.source, " ".join(episodes)) for mask, episodes in rows]
    return print_table(["sentence", "depends on", "mask from", "episodes"], cells)


@demonstrations.command()
def remove(episodes: Episodes, project: ProjectOption = HERE) -> None:
    """Stop counting episodes as demonstrations. They stay in the project."""
    from fpl_reward.demonstration.store import Demonstrations

    Demonstrations(open_project(project)).remove(episodes)
    print(f"Demonstrations removed: {len(set(episodes))}. The episodes stay in the project.")


@reward.command("train --kind demonstration")
def train(
    project: ProjectOption = HERE,
    name: NameOption = None,
    method: Annotated[
        Literal["masked", "explicit", "lc-rl"], typer.Option(help="The last two are the published baselines.")
    ] = "masked",
    robot: Annotated[str | None, typer.Option(help="Whose tool made them. Default: droid, or sim.")] = None,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Learn a reward from a few demonstrations of each sentence (Masked IRL)."""
    opened = open_project(project)
    from fpl_reward.demonstration.train import train_demonstration

    card = train_demonstration(
        opened, method, name, robot, steps=steps, batch_size=batch_size, learning_rate=learning_rate, seed=seed
    )
    if json:
        return print_json(card.to_json())
    print(f"Saved {card.name}.")
    rows = [(axis.slug, axis.judgements, "; ".join(axis.warnings) or None) for axis in card.axes]
    return print_table(["axis", "demonstrations", "warning"], rows)


@app.command()
def plan(
    instruction: Instruction,
    to: Annotated[str, typer.Option(metavar="X,Y,Z|JOINTS", help="Where the tool goes (m), or seven angles (rad).")],
    start: Annotated[
        str | None, typer.Option("--from", metavar="X,Y,Z|JOINTS", help="Default: home. --run starts at the arm.")
    ] = None,
    project: ProjectOption = HERE,
    at: AtOption = None,
    model: Annotated[str | None, typer.Option(help="Default: the newest that learned from demonstrations.")] = None,
    robot: Annotated[str | None, typer.Option(help="Whose envelope. Default: droid, or sim.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: a new PNG under reports/.")] = None,
    run: Annotated[bool, typer.Option("--run", help="Then ask, and move the arm of a running rollout graph.")] = False,
    namespace: NamespaceOption = "",
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Find a path to a goal that follows a sentence and stays inside the envelope, and plot it."""
    if run and (start or robot):
        raise UserError(
            "With --run, the start and the robot are those of the running arm. Leave out --from and --robot."
        )
    if plot and plot.suffix != ".png":
        raise UserError(f"The plot is a PNG, and {plot} cannot hold one. Name a file that ends in .png.")
    opened = open_project(project)
    import numpy as np

    from fpl_bringup.demonstrating.instructing import answer, typed_places
    from fpl_bringup.demonstrating.plan_plot import write_plot
    from fpl_bringup.demonstrating.planning import Planner, joints_at
    from fpl_core.store.files import unique_name

    given, planner = typed_places(assignments("--at", at)), Planner(opened, instruction, model)
    objects, simulated = planner.config.layout.objects, planner.config.simulated
    if unknown := [name for name in given if name not in objects]:
        raise UserError(f'{planner.name} knows no object "{unknown[0]}". ' + choices(unknown[0], objects))
    with ExitStack() as stack:
        if run:
            from fpl_bringup.nodes.client import connected
            from fpl_bringup.nodes.paths import Arm

            arm = Arm(stack.enter_context(connected(namespace)), opened, set(objects) - set(given))
            step, seen = arm.look()
            config, first = arm.robot, step.joints
        else:
            config, seen = opened.robot(robot or ("sim" if simulated else "droid")), {}
            first = np.array(config.arm.home)
            first = joints_at("--from", start, first, config) if start else first
        places = {
            name: place for name, place in {**opened.settings.objects, **seen, **given}.items() if name in objects
        }
        routes = planner.plan(config, first, joints_at("--to", to, first, config), places, seed)
        plot = plot or opened.root / "reports" / f"plan-{unique_name()}.png"
        write_plot(plot, instruction, routes, places, config)
        if not json:
            rows = [(k, r.cost, *(float(d.min()) for d in r.distances.values())) for k, r in routes.items()]
            print_table(["path", "cost", *(f"nearest to {name} (m)" for name in objects)], rows)
        note(f"The plot: {plot}")
        episode = None
        if run:
            refusal = "Nobody confirmed the path, so the arm was not moved."
            if answer("Look at the plot and stand clear. Type yes to move the arm.", refusal).lower() not in (
                "y",
                "yes",
            ):
                raise UserError(refusal)
            episode = arm.follow(routes["refined"].joints, seen, instruction, simulated)
            note(f"Arrived. The episode is {episode}.")
    if json:
        found = {kind: route.to_json() for kind, route in routes.items()}
        print_json({"model": planner.name, **found, "plot": str(plot), "episode": episode})
