"""Progress bars and notes, on standard error so that standard output can stay pure JSON."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")
LOG_EVERY_S = 30.0


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Show a bar while `items` are consumed or, without a terminal, write a line now and then."""
    if not sys.stderr.isatty():
        yield from _logged(items, description, len(items) if isinstance(items, Sized) else total)
        return
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    yield from rich.progress.track(items, description, total, console=console, transient=True)


def _logged(items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    due = time.monotonic() + LOG_EVERY_S
    for done, item in enumerate(items):
        if time.monotonic() >= due:
            note(f"{description}: {done}" + (f" of {total}" if total else ""))
            due = time.monotonic() + LOG_EVERY_S
        yield item
