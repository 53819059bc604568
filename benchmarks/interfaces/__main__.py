"""Every command, service and page on a small project and on one ten times larger; then bad files, and kills."""

import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import options, report
from benchmarks.interfaces import bad_files, commands, growth, kills, pages, services
from benchmarks.interfaces.commands import COMMANDS, Command, Failed
from benchmarks.interfaces.projects import Lab
from benchmarks.interfaces.running import load_libraries
from benchmarks.tiny_models import save_tiny_vlm
from fpl_bringup.cli.common import print_table
from fpl_core.errors import UserError
from fpl_core.progress import note

PARTS = ("commands", "pages", "services", "start-up", "files", "kills")
COLD = ("episodes", "score", "score (new words)", "reward train")
KILLED_EPISODES = 16
TARGETS = {
    "worst_growth": "at most 1.5",
    "longest_silence_s": "at most 2",
    "bad_files.faults": "0",
    "kills.faults": "0",
}


_failures: list[str] = []


@contextmanager
def _part(name: str) -> Iterator[None]:
    """A failure fails the benchmark, but only at its end, so that the other figures are not lost."""
    note(name)
    try:
        yield
    except (Failed, UserError) as error:
        note(str(error))
        _failures.append(name)


def _timed(labs: tuple[Lab, Lab], chosen: list[Command], found_all: bool) -> Iterator[growth.Row]:
    idle = commands.idle_cost()
    last = len(COMMANDS) if found_all else max(map(COMMANDS.index, chosen), default=-1)
    for command in COMMANDS[: last + 1]:
        if command in chosen:
            with _part(f"fpl {command.title}"):
                yield commands.measure(command, labs, idle)
        elif command.founds:
            for lab in labs:
                command.run(lab)


def _start_up(lab: Lab) -> tuple[dict[str, float], float]:
    """Whole commands in a new interpreter, with the small project. Nearly all of that is start-up."""
    outcomes = {command.title: command.run(lab, 2, cold=True) for command in COMMANDS if command.title in COLD}
    silence = max(outcome.silence_s for outcome in outcomes.values())
    return {title: outcome.cost.cpu_s for title, outcome in outcomes.items()}, silence


def _kills(folder: Path, count: int, seed: int) -> dict[str, int]:
    lab, rng, done = Lab(folder, KILLED_EPISODES).fill(seed), np.random.default_rng(seed), []
    for command in COMMANDS:
        if command.founds or command.writes:
            with _part(f"Killing fpl {command.title}"):
                if command.founds:
                    command.run(lab)
                for kill in (
                    kills.sweep(command, lab, min(count, 2) if command.spawns else count, rng) if command.writes else ()
                ):
                    done.append(kill)
                    for fault in kill.faults:
                        note(f"    {kill.style}: {fault}")
    faults = sum(bool(kill.faults) for kill in done)
    return {"commands": len({k.command for k in done}), "landed": sum(k.landed for k in done), "faults": faults}


def _files() -> dict[str, int]:
    tried = dict(bad_files.trials())
    for name in filter(tried.get, tried):
        note(f"{name}: {tried[name]}")
    return {"tried": len(tried), "faults": sum(map(bool, tried.values()))}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", action="append", choices=[*PARTS, *(c.title for c in COMMANDS)], metavar="NAME")
    parser.add_argument("--episodes", type=int, default=30, help="Of the small project.")
    parser.add_argument("--kills", type=int, default=len(kills.STYLES), help="For each writing command.")
    given = parser.parse_args()
    only = set(given.only or PARTS)
    if missing := commands.unlisted():
        raise SystemExit(f"These commands are neither timed nor listed with a reason: {sorted(missing)}")
    load_libraries()
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory(prefix="fpl-benchmark-") as scratch:
        folder = Path(scratch)
        save_tiny_vlm("smolvlm", folder / "vlm")
        if only - {"files", "kills"}:
            small, large = (Lab(folder / f"{k}x", k * given.episodes).fill(given.seed) for k in (1, growth.SCALE))
            figures |= _speed((small, large), only)
            note(str(figures))
        if "files" in only:
            note("Bad files")
            figures["bad_files"] = _files()
        if "kills" in only:
            figures["kills"] = _kills(folder / "killed", given.kills, given.seed)
    report(figures, TARGETS)
    if _failures:
        raise SystemExit(f"These could not be measured: {'; '.join(_failures)}")


def _speed(labs: tuple[Lab, Lab], only: set[str]) -> dict[str, Any]:
    if missing := pages.unlisted(labs[0]):
        raise SystemExit(f"These routes are neither timed nor listed with a reason: {sorted(missing)}")
    chosen = [command for command in COMMANDS if {"commands", command.title} & only]
    rows = list(_timed(labs, chosen, found_all=bool(only & {"pages", "services", "start-up"})))
    silences, figures = [row.silence_s or 0.0 for row in rows], {}
    if "start-up" in only:
        with _part("Start-up"):
            figures["start_up_cpu_s"], silence = _start_up(labs[0])
            silences.append(silence)
    if "pages" in only:
        rows += pages.measure(labs)
    if "services" in only:
        # ROS leaves threads behind, after which this process could not fork safely.
        with _part("Services"), ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            rows += pool.submit(services.measure, labs).result()
    print_table(growth.HEADER, [row.cells() for row in rows])
    print_table(["not timed", "why"], (commands.UNTIMED | pages.UNTIMED | services.UNTIMED).items())
    worst = max(rows, key=lambda row: row.growth, default=None)
    return {
        "worst_growth": worst and worst.growth,
        "worst": worst and worst.name,
        "interfaces": len(rows),
        "longest_silence_s": max(silences, default=None),
        **figures,
    }


if __name__ == "__main__":
    main()
