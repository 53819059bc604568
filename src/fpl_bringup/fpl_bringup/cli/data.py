"""Commands for a project and its episodes."""

from pathlib import Path
from typing import Annotated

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
from fpl_core.errors import USER_ERROR_STATUS, UserError
from fpl_core.progress import note, track

app = group()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = HERE,
    task: Annotated[str, typer.Option(help="What the robot is to do, in words.")] = "",
) -> None:
    """Make a new project."""
    from fpl_core.project import Project

    print(f"Made a project in {Project.create(folder, task).root}. Its settings are in fpl.yaml.")


@app.command("import")
def import_recordings(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Bags, videos, or folders of them.")],
    project: ProjectOption = HERE,
    task: Annotated[str | None, typer.Option(help="What the robot was to do. Default: the project's task.")] = None,
    camera: Annotated[list[str] | None, typer.Option(metavar="NAME=TOPIC", help="Choose a camera's topic.")] = None,
    robot: Annotated[str, typer.Option(help="The robot config whose names are looked for first.")] = "droid",
    json: JsonOption = False,
) -> None:
    """Add recordings as episodes. A bad file is reported, and the rest come in."""
    from fpl_core.readers.recording import Importer, ImportOptions, find_recordings

    importer = Importer(open_project(project), ImportOptions(task, robot, assignments("--camera", camera)))
    if not (recordings := [recording for path in paths for recording in find_recordings(path)]):
        raise UserError(f"There is no bag or video in {paths[0]}.")
    results = []
    for path in track(recordings, "Importing"):
        try:
            info, new = importer.add(path)
        except (UserError, OSError) as error:
            note(str(error) if str(path) in str(error) else f"{path}: {error}")
            continue
        results.append({"path": str(path), "id": info.id, "new": new, "flags": info.flags})
        for flag in info.flags * new:
            note(f"{info.id}: {flag}")
    if json:
        print_json(results)
    elif results:
        added = sum(bool(result["new"]) for result in results)
        print(f"Added {added} episodes; {len(results) - added} were there already.")
    if len(results) < len(recordings):
        raise typer.Exit(USER_ERROR_STATUS)


@app.command()
def episodes(project: ProjectOption = HERE, json: JsonOption = False) -> None:
    """List the project's episodes."""
    infos = open_project(project).episodes.infos()
    if json:
        print_json([info.model_dump(mode="json", exclude_none=True) | {"held_out": info.held_out} for info in infos])
    else:
        rows = [(i.id, i.source, i.steps, i.duration_s, i.outcome, i.task, "; ".join(i.flags)) for i in infos]
        print_table(["episode", "source", "steps", "seconds", "outcome", "task", "flags"], rows)
