"""Commands for judgements."""

from pathlib import Path
from typing import Annotated

import typer

from fpl_bringup.cli.common import HERE, JsonOption, ProjectOption, group, open_project, print_json

app, files = group(), group("Move judgements in and out as CSV or JSON Lines.")
app.add_typer(files, name="judgements")
FileArgument = Annotated[Path, typer.Argument(help="Ending in .csv, .tsv or .jsonl.")]


@files.command("import")
def import_file(
    file: FileArgument,
    project: ProjectOption = HERE,
    annotator: Annotated[str, typer.Option(help="Who judged, for rows that do not say.")] = "unknown",
    json: JsonOption = False,
) -> None:
    """Add a file's judgements: all of them or, if any row is wrong, none."""
    from fpl_core.judgement_files import import_judgements

    new, known = import_judgements(open_project(project), file, annotator)
    if json:
        print_json({"added": new, "known": known})
    else:
        print(f"Added {new} judgements; {known} were there already.")


@files.command("export")
def export_file(file: FileArgument, project: ProjectOption = HERE) -> None:
    """Write every judgement to a file."""
    from fpl_core.judgement_files import export_judgements

    print(f"Wrote {export_judgements(open_project(project), file)} judgements to {file}.")
