"""Commands for a project and its episodes."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fpl_bringup.cli.common import (
    HERE,
    JsonOption,
    ProjectOption,
    assignments,
    group,
    open_project,
    print_json,
    print_table,
)
from fpl_core.action_spaces import ActionSpace
from fpl_core.errors import USER_ERROR_STATUS, UserError
from fpl_core.progress import note

app, export = group(), group("Write episodes and scores for other tools.")
app.add_typer(export, name="export")
RobotOption = Annotated[str, typer.Option(help="The robot config whose names are looked for first.")]
AxesOption = Annotated[list[str] | None, typer.Option(metavar="TEXT", help="In any words. Default: as trained.")]
RewardOption = Annotated[str | None, typer.Option("--model", "--reward", help="A reward model. Default: the newest.")]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new project's folder.")] = HERE,
    task: Annotated[str, typer.Option(help="What the robot is to do, in words.")] = "",
) -> None:
    """Make a new project."""
    from fpl_core.project import Project

    print(f"Made a project in {Project.create(folder, task).root}. Its settings are in fpl.yaml.")


@app.command("import")
def import_recordings(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")],
    project: ProjectOption = HERE,
    task: Annotated[str | None, typer.Option(help="Default: the recording's task, else the project's.")] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="START:END", help="Seconds from the start. Each range is an episode."),
    ] = None,
    robot: RobotOption = "droid",
    camera: Annotated[list[str] | None, typer.Option(metavar="NAME=TOPIC", help="A camera's topic or key.")] = None,
    joints: Annotated[str | None, typer.Option(metavar="PREFIX|A,B,...", help="The arm's joints.")] = None,
    joint_topic: Annotated[str | None, typer.Option(metavar="TOPIC", help="Where they are measured.")] = None,
    gripper: Annotated[str | None, typer.Option(metavar="JOINT[=OPEN:CLOSED]", help="The gripper's joint.")] = None,
    gripper_topic: Annotated[str | None, typer.Option(metavar="TOPIC", help="Where it is measured.")] = None,
    command_topic: Annotated[str | None, typer.Option(metavar="TOPIC", help="The arm's joint targets.")] = None,
    action_space: Annotated[ActionSpace | None, typer.Option(help="What a LeRobot dataset's actions mean.")] = None,
    json: JsonOption = False,
) -> None:
    """Add bags, LeRobot datasets, DROID folders, FPL's HDF5 files and videos as episodes.

    A bad file is reported, and the rest come in.
    """
    opened, spans = open_project(project), [_span(text) for text in ranges or ()]
    from fpl_core.readers.recording import Importer
    from fpl_core.readers.source import ImportOptions

    cameras = assignments("--camera", camera)
    topics = joints, joint_topic, gripper, gripper_topic, command_topic
    importer = Importer(opened, ImportOptions(task, opened.robot(robot), cameras, *topics, action_space, spans))
    imported = importer.add(paths)
    added = [each.info for each in imported if each.new]
    for info in added:
        for flag in info.flags:
            note(f"{info.id}: {flag}")
    if json:
        print_json([{"path": str(e.path), "id": e.info.id, "new": e.new, "flags": e.info.flags} for e in imported])
    elif imported:
        judged = f" and {importer.new_judgements} judgements" if importer.new_judgements else ""
        print(f"Added {len(added)} episodes{judged}; {len(imported) - len(added)} were there already.")
    if importer.faults:
        raise typer.Exit(USER_ERROR_STATUS)


def _span(text: str) -> tuple[float, float]:
    if (match := re.fullmatch(r"\s*(\d*\.?\d+)\s*[:-]\s*(\d*\.?\d+)\s*", text[:40])) and float(match[1]) < float(
        match[2]
    ):
        return float(match[1]), float(match[2])
    raise UserError(f'--range takes START:END in seconds, such as 12:47.5, not "{text}".')


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="One recording.")],
    project: ProjectOption = HERE,
    robot: RobotOption = "droid",
    json: JsonOption = False,
) -> None:
    """Show what a recording holds, and what importing it would give. No project is needed."""
    from fpl_core.cell.robot import load_robot
    from fpl_core.project import SETTINGS_FILE
    from fpl_core.readers.inspection import inspect_recording
    from fpl_core.readers.source import ImportOptions

    config = open_project(project).robot(robot) if (project / SETTINGS_FILE).exists() else load_robot(robot)
    found = inspect_recording(path, ImportOptions(robot=config))
    if json:
        print_json(found)
        return
    topics, outlook = found.pop("topics"), found.pop("import", {})
    rows = [(name, t["type"], t["count"], t.get("rate_hz"), _contents(t)) for name, t in topics.items()]
    print_table(["topic", "type", "count", "Hz", "first message"], rows)
    for title, facts in (("recording", found), ("as an episode", outlook)):
        if shown := [(key, ", ".join(v) if isinstance(v, list) else v) for key, v in facts.items() if v]:
            print()
            print_table([title, ""], shown)


def _contents(topic: dict[str, Any]) -> str:
    if "error" in topic:
        return topic["error"]
    if "width" in topic:
        return f"{topic['width']}x{topic['height']} {topic.get('encoding', '')}"
    names = list(topic.get("first_positions", ()))
    return ", ".join(names[:9]) + (f" and {len(names) - 9} more" if len(names) > 9 else "")


@app.command()
def episodes(project: ProjectOption = HERE, json: JsonOption = False) -> None:
    """List the project's episodes."""
    infos = open_project(project).episodes.infos()
    if json:
        print_json([info.model_dump(mode="json", exclude_none=True) | {"held_out": info.held_out} for info in infos])
    else:
        rows = [(i.id, i.source, i.steps, i.duration_s, i.outcome, i.task, "; ".join(i.flags)) for i in infos]
        print_table(["episode", "source", "steps", "seconds", "outcome", "task", "flags"], rows)


@export.command()
def lerobot(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    project: ProjectOption = HERE,
    version: Annotated[Literal["v2.1", "v3", "v3.0"], typer.Option(help="v2.1 for openpi, v3 for LeRobot.")] = "v2.1",
    episode: Annotated[list[str] | None, typer.Option(metavar="ID", help="Default: every episode.")] = None,
    axis: AxesOption = None,
    model: RewardOption = None,
    scores: Annotated[bool, typer.Option(help="Put each episode's z-scores in its task and columns.")] = True,
    action_space: Annotated[ActionSpace | None, typer.Option(help="Only the episodes with such actions.")] = None,
    json: JsonOption = False,
) -> None:
    """Write a dataset that openpi or LeRobot trains on."""
    opened = open_project(project)
    from fpl_bringup.exporting import score_and_export

    layout: Literal["v2.1", "v3"] = "v2.1" if version == "v2.1" else "v3"
    info = score_and_export(opened, folder, layout, episode or (), axis or (), model, scores, action_space)
    if json:
        print_json({"path": str(folder), **info})
    else:
        sizes = f"{info['total_episodes']} episodes, {info['total_frames']} frames at {info['fps']} Hz"
        print(f"Wrote LeRobot {info['codebase_version']} to {folder}: {sizes}.")


@export.command()
def scores(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new .csv or .parquet file.")],
    project: ProjectOption = HERE,
    axis: AxesOption = None,
    model: RewardOption = None,
) -> None:
    """Write a row for every episode and axis."""
    from fpl_bringup.notebook import Lab
    from fpl_core.export.scores import check_score_file, write_scores

    check_score_file(file)
    rows = Lab(open_project(project)).score_table(axis or (), model)
    write_scores(file, rows)
    print(f"Wrote {len(rows)} scores to {file}.")
