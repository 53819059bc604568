"""A sign of life on the terminal whenever a command is at work and has nothing else to show."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

QUIET_S, TICK_S = 0.7, 0.25
BUSY_SHARE = 0.05
"""Of a core. A command that has said something and then uses less is waiting for a person or a robot."""
_ERASE = "\r\x1b[K"


class _Line:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal, self._drawn = terminal, False
        self._started = self._written = time.monotonic()
        self._has_spoken = False
        self.lock, self.ended = threading.RLock(), threading.Event()

    def make_way(self, text: str = "") -> None:
        if self._drawn:
            self._terminal.write(_ERASE)
            self._terminal.flush()
        self._drawn, self._written = False, time.monotonic()
        self._has_spoken |= bool(text.strip()) and "\x1b" not in text  # A progress bar asks nothing.

    def keep_drawing(self) -> None:
        used = time.process_time()
        while not self.ended.wait(TICK_S):
            before, used, now = used, time.process_time(), time.monotonic()
            with self.lock:
                at_work = not self._has_spoken or used - before > BUSY_SHARE * TICK_S
                if at_work and now - self._written > QUIET_S and not self.ended.is_set():
                    # The cursor goes back, so that a line from another process overwrites this one.
                    self._terminal.write(f"{_ERASE}Working, {now - self._started:.0f} s\r")
                    self._terminal.flush()
                    self._drawn = True
                elif self._drawn:
                    self.make_way()


class _Stream:
    """Takes the line away before anything else is written."""

    def __init__(self, stream: TextIO, line: _Line, is_result: bool) -> None:
        self._stream, self._line, self._is_result = stream, line, is_result

    def write(self, text: str) -> int:
        with self._line.lock:
            if self._is_result:
                self._line.ended.set()
            self._line.make_way(text)
            return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def showing_activity() -> Iterator[None]:
    """Until the first word on standard output, which is a result or a server's address."""
    if not sys.stderr.isatty():
        yield
        return
    line = _Line(sys.stderr)
    results: Any = _Stream(sys.stdout, line, is_result=True)
    notes: Any = _Stream(sys.stderr, line, is_result=False)
    drawing = threading.Thread(target=line.keep_drawing, daemon=True)
    drawing.start()
    try:
        with redirect_stdout(results), redirect_stderr(notes):
            yield
    finally:
        line.ended.set()
        drawing.join()
        line.make_way()
