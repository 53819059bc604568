"""The demo command."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from fpl_bringup.cli.common import JsonOption, SeedOption, group, print_json, print_table
from fpl_core.errors import UserError

app = group()


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: a new fpl-demo folder.")] = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Run the whole loop in simulation, steer live rollouts, and write a report."""
    try:
        from fpl_bringup.demo.loop import Size, run_demo
    except ModuleNotFoundError as error:  # It takes both extras, and naming one would only lead to the next refusal.
        raise UserError(f'The demo needs {error.name}. Run: pip install "fpl-ros2[all]"') from None

    defaults = (Path("fpl-demo" if number == 1 else f"fpl-demo-{number}") for number in itertools.count(1))
    folder = folder or next(path for path in defaults if not path.exists())
    result = run_demo(folder, seed, Size())
    if json:
        print_json(result.figures())
        return
    print_table(["axis", "held-out accuracy"], result.reward_accuracy.items())
    print()
    print_table(*result.steering_table())
    if result.left_out:
        print(f"\n{result.left_out}")
    print(f"\nThe report is {result.report}. Try next:\n")
    print("\n".join(f"  {command}" for command in result.next_commands(str(folder))))
