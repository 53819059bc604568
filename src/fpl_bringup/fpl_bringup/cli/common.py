"""Options and output that commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from fpl_core.errors import UserError

if TYPE_CHECKING:
    from fpl_core.project import Project

ProjectOption = Annotated[Path, typer.Option("--project", metavar="DIR", help="The project folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Put nothing but JSON on standard output.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
NameOption = Annotated[str | None, typer.Option(help="The new model's name. Default: its role and the time.")]
StepsOption = Annotated[int | None, typer.Option(help="Training steps.")]
BatchOption = Annotated[int | None, typer.Option(help="Samples per training step.")]
RateOption = Annotated[float | None, typer.Option(help="The peak learning rate.")]
TargetsOption = Annotated[
    list[str] | None, typer.Option("--target", metavar="AXIS=VALUE", help="A z-score, a quantile such as p90, or any.")
]
ProfileOption = Annotated[str, typer.Option(help="A profile of fpl.yaml.")]
ModelOption = Annotated[str | None, typer.Option(help="A reward model of the project. Default: the newest.")]
LocalPolicyOption = Annotated[str | None, typer.Option(help="A model of the project. Default: the newest.")]
NamespaceOption = Annotated[str, typer.Option(help="A namespace for every node and topic.")]
HERE = Path()


class _Commands(TyperGroup):
    """A command named "train --kind progress" takes over from "train" when that option is given, with its own help."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        for place, word in enumerate(args):
            width = 1 if "=" in word else 2
            name = " ".join([args[0], *args[place : place + width]]).replace("=", " ")
            if name in self.commands:
                return name, self.commands[name], args[1:place] + args[place + width :]
        return super().resolve_command(ctx, args)


def group(description: str | None = None) -> typer.Typer:
    return typer.Typer(
        cls=_Commands, help=description, rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False
    )


def open_project(folder: Path) -> "Project":
    from fpl_core.project import Project

    return Project.open(folder)


def assignments(option: str, texts: Iterable[str] | None) -> dict[str, str]:
    """NAME=VALUE options as a mapping."""
    pairs = {}
    for text in texts or ():
        name, _, value = text.partition("=")
        if not name or not value:
            raise UserError(f'{option} takes NAME=VALUE, not "{text}".')
        pairs[name.removesuffix(":").strip()] = value.strip()
    return pairs


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Control characters in users' text are not passed on to the terminal."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def _cell(value: object) -> str:
    return printable("-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value))


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)
