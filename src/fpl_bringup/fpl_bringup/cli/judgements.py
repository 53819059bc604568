"""Commands for judgements."""

from pathlib import Path
from typing import Annotated

import typer

from fpl_bringup.cli.common import HERE, JsonOption, ProjectOption, group, open_project, print_json, print_table

app, files = group(), group("Move judgements in and out as CSV or JSON Lines.")
app.add_typer(files, name="judgements")
FileArgument = Annotated[Path, typer.Argument(help="Ending in .csv, .tsv or .jsonl.")]


@app.command()
def annotate(
    project: ProjectOption = HERE,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8377,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, typer.Option(envvar="FPL_TOKEN", help="Default: made up, where needed.")] = None,
    overlap: Annotated[float, typer.Option(min=0, max=1, help="The share of pairs that a second person sees.")] = 0.15,
    scores: Annotated[bool, typer.Option(help="Use a reward model to choose pairs and to browse.")] = True,
    model: Annotated[str | None, typer.Option(help="Which reward model. Default: always the newest.")] = None,
    live: Annotated[bool, typer.Option(help="Let the page run episodes on a running `fpl rollout`.")] = False,
    namespace: Annotated[str, typer.Option(help="The namespace of those nodes.")] = "",
    time_limit: Annotated[float, typer.Option(help="Seconds for each live episode.")] = 40.0,
) -> None:
    """Compare episodes in a browser, on axes in your own words."""
    opened = open_project(project)
    from fpl_annotation import server
    from fpl_annotation.guard import token_for
    from fpl_annotation.workspace import Workspace
    from fpl_bringup.annotating import extras

    token, model = token_for(host, token), model and opened.models.find("reward", model)
    workspace = Workspace(opened, overlap)
    with extras(scores, model, live, namespace, time_limit) as borrowed:
        web_app = server.create_app(workspace, borrowed, token)
        with server.listen(host, port) as listener:
            print(f"Open {server.address(listener, token)} in a browser. Ctrl-C ends the app.", flush=True)
            server.serve(web_app, listener)


@files.command("import")
def import_file(
    file: FileArgument,
    project: ProjectOption = HERE,
    annotator: Annotated[str, typer.Option(help="Who judged, for rows that do not say.")] = "unknown",
    json: JsonOption = False,
) -> None:
    """Add a file's judgements: all of them or, if any row is wrong, none."""
    from fpl_core.judging.judgement_files import import_judgements

    new, known = import_judgements(open_project(project), file, annotator)
    if json:
        print_json({"added": new, "known": known})
    else:
        print(f"Added {new} judgements; {known} were there already.")


@files.command("export")
def export_file(file: FileArgument, project: ProjectOption = HERE) -> None:
    """Write every judgement to a file."""
    from fpl_core.judging.judgement_files import export_judgements

    print(f"Wrote {export_judgements(open_project(project), file)} judgements to {file}.")


@files.command()
def agreement(project: ProjectOption = HERE, json: JsonOption = False) -> None:
    """Show how well people agree, and what each person's answers count for in training."""
    from dataclasses import asdict, astuple

    from fpl_annotation.agreement import consensus

    found = consensus(open_project(project).judgements.on_axes())
    if json:
        return print_json(asdict(found))
    columns = ["judgements", "compared", "agreement", "kappa"]
    print_table(["axis", *columns], [astuple(axis)[:5] for axis in found.axes])
    print()
    print_table(["annotator", *columns, "accuracy", "weight"], map(astuple, found.people))
    return print(f"\n{len(found.disputes)} answers are disputed. --json lists them.")
