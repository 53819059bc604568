"""Progress bars and notes, on standard error so that standard output can stay pure JSON."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Show a bar while `items` are consumed. Without a terminal nothing is drawn."""
    if not sys.stderr.isatty():
        yield from items
        return
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    yield from rich.progress.track(items, description, total, console=console, transient=True)
