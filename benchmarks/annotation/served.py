"""`fpl annotate` in a process of its own, as people run it."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fpl_core.project import Project

FPL = (sys.executable, "-m", "fpl_bringup.cli.main")


@contextmanager
def served(
    project: Project, *options: str, command: Sequence[str] = FPL
) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """The app's address and its process, which is killed at the end."""
    arguments = [*command, "annotate", "--project", str(project.root), "--port", "0", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (found := re.search(r"http\S+", process.stdout.readline() if process.stdout else "")):
                raise RuntimeError("the app did not start")
            yield found[0], process
        finally:
            process.kill()
