"""Ending writing commands at random moments, and looking at what they leave."""

import itertools
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing import RawValue
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.interfaces.commands import Command, Failed
from benchmarks.interfaces.projects import Lab
from benchmarks.interfaces.running import Outcome, run
from fpl_bringup.rounds.records import Rounds
from fpl_core.errors import UserError
from fpl_core.store.models import WEIGHTS_FILE, file_hash
from fpl_core.store.rewards import summary_of
from fpl_reward.demonstration.store import Demonstrations
from fpl_reward.progress.examples import newest_examples

TAKE = 1
LATEST_S = 0.0005
"""How long after a write begins its kill may come."""
STYLES = ("kill in a write", "Ctrl-C in a write", "kill at any time", "Ctrl-C at any time")


@dataclass(frozen=True, slots=True)
class Kill:
    command: str
    style: str
    landed: bool
    """False if the command had finished."""
    faults: list[str]


def _stored(lab: Lab) -> dict[Path, bytes]:
    """Everything that is not hidden, as drafts are, or made again at will."""
    found: dict[Path, bytes] = {}
    for parent, folders, files in os.walk(lab.folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in ("cache", "reports")]
        paths = (Path(parent, name) for name in files if name[0] != ".")
        found |= {path.relative_to(lab.folder): path.read_bytes() for path in paths}
    return found


@contextmanager
def _copy(lab: Lab) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(dir=lab.folder.parent) as folder:
        yield replace(lab, folder=Path(shutil.copytree(lab.folder, folder, dirs_exist_ok=True)))


def _on_writes(lab: Lab, count: Any, fatal: int = -1, delay_s: float = 0.0) -> None:
    """Count this process's changes to files. Just after the `fatal` one begins, an alarm ends the process."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (opens or event in ("os.rename", "sqlite3.connect")) and str(lab.folder) in str(arguments[0]):
            if count.value == fatal:
                signal.setitimer(signal.ITIMER_REAL, delay_s)
            count.value += 1

    sys.addaudithook(hear)


def _ended(command: Command, lab: Lab, style: str, writes: int, whole: Outcome, rng: np.random.Generator) -> Outcome:
    words, gently = command.words(lab, TAKE), style.startswith("Ctrl-C")
    if command.spawns or style.endswith("any time"):
        return run(
            words, signal_after=(rng.uniform(0, whole.cost.clock_s), signal.SIGINT if gently else signal.SIGKILL)
        )
    # Caches take most of the writes, and what is kept takes the last.
    fatal, delay_s = writes - 1 - int(writes * rng.random() ** 2), rng.uniform(1e-6, LATEST_S)

    def prepare() -> None:
        signal.signal(signal.SIGALRM, signal.default_int_handler if gently else signal.SIG_DFL)
        _on_writes(lab, RawValue("i", 0), fatal, delay_s)

    return run(words, prepare=prepare)


def _counts(lab: Lab) -> tuple[int, ...]:
    """Of what a command adds all of or none of."""
    project = lab.project
    return len(project.judgements.all()), len(project.judgements.proposed()), len(Demonstrations(project).all())


def _damage(lab: Lab, before: dict[Path, bytes], finished: dict[Path, bytes]) -> Iterator[str]:
    project, after = lab.project, _stored(lab)
    yield from (f"{path} was lost or changed" for path in before if after.get(path) != before[path])
    for path in after.keys() - before.keys():
        if path.parts[:2] == ("project", "episodes"):
            project.episodes.load(path.parts[2])
        elif path.parts[:2] == ("project", "models"):
            if summary_of(project.models, path.parts[2]).sha256 != file_hash(lab.folder / path.with_name(WEIGHTS_FILE)):
                yield f"{path.parent} has the wrong weights"
        elif path.parts[:2] == ("project", "examples"):
            newest_examples(project)
        elif path.parts[0] != "project":
            beside = {other for other in finished if other.parts[0] == path.parts[0]}
            if beside - after.keys() or len(after[path]) < 0.98 * len(finished[path]):  # Times and ids may differ.
                yield f"{path} is half written"
    Rounds(project).finished()
    if {each.instruction for each in Demonstrations(project).all()} - Demonstrations(project).masks().keys():
        yield "a demonstration has no mask"


def sweep(command: Command, lab: Lab, kills: int, rng: np.random.Generator) -> Iterator[Kill]:
    """Each kill is on a new copy of `lab`. If it left nothing new to show, the same command must then succeed."""
    before, writes = _stored(lab), RawValue("i", 0)
    with _copy(lab) as copy:
        whole = command.run(copy, TAKE, prepare=lambda: _on_writes(copy, writes))
        finished, allowed = _stored(copy), (_counts(lab), _counts(copy))
    for style in itertools.islice(itertools.cycle(STYLES), kills):
        with _copy(lab) as copy:
            outcome = _ended(command, copy, style, writes.value, whole, rng)
            faults = [f"it printed {outcome.output[-600:]}"] if "Traceback" in outcome.output else []
            try:
                faults += _damage(copy, before, finished)
                if _counts(copy) not in allowed:
                    faults.append("part of a batch was stored")
                if len(_stored(copy)) < len(finished) or len(finished) == len(before):
                    command.run(copy, TAKE)
            except (UserError, OSError, Failed) as error:
                faults.append(str(error))
            yield Kill(command.title, style, outcome.status != 0, faults)
