"""Writes docs/commands.md from the `fpl` command itself. `make reference` runs it."""

import inspect
from typing import Literal, get_args, get_origin

import typer

from fpl_bringup.cli.main import app
from tests.support import ROOT

PAGE = ROOT / "docs" / "commands.md"
FPL = typer.main.get_command(app)
SHARED = ("--project", "--json", "--seed")
INTRODUCTION = """# Commands

This page is made by `make reference` from what `--help` says.

| Shared option | Meaning |
|---|---|
| `--project DIR` | The project folder. Default: the current one |
| `--json` | Put nothing but JSON on standard output. [Formats](formats.md#output-for-scripts) has the keys |
| `--seed N` | The same seed gives the same result |

The status is 0 on success, 2 for a mistake that one line names with its cure, and 130 after Ctrl-C.
"""


def leaves(command=FPL, name="fpl"):
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, f"{name} {word}")


def is_option(parameter):
    return parameter.opts[0].startswith("-")


def row(parameter):
    if not is_option(parameter):
        shown = parameter.metavar or parameter.name.upper()
    else:
        kind = parameter.type_descriptor.annotation
        value = "|".join(get_args(kind)) if get_origin(kind) is Literal else parameter.metavar or ""
        shown = f"{', '.join([*parameter.opts, *parameter.secondary_opts])} {value}".strip()
    default = parameter.default
    default = "required" if parameter.required else "on" if default is True else "" if default is False else default
    meaning = (parameter.help or "") + (" May be repeated." if parameter.multiple else "")
    cells = f"`{shown}`", "" if default is None else str(default), meaning.strip()
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def section(name, command):
    shared = [f"`{option}`" for option in SHARED if any(option in each.opts for each in command.params)]
    summary = " ".join(inspect.cleandoc(command.help).split()) + (f" Takes {', '.join(shared)}." if shared else "")
    rows = [row(each) for each in command.params if each.opts[0] not in SHARED]
    table = ["", "| Argument | Default | Meaning |", "|---|---|---|", *rows] if rows else []
    return "\n".join(["", f"## {name}", "", summary, *table, ""])


def reference():
    return INTRODUCTION + "".join(section(*leaf) for leaf in sorted(leaves(), key=lambda leaf: leaf[0]))


if __name__ == "__main__":
    PAGE.write_text(reference())
