"""Frames and messages that wait on disk, so that memory does not grow with a recording's length."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np


class Spool:
    """Byte strings in a nameless temporary file, by slot."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._ends = array("q", [0])
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> int:
        self._ends.append(self._ends[-1] + self._file.write(data))
        return len(self._ends) - 2

    def __getitem__(self, slot: int) -> bytes:
        self._file.flush()
        return os.pread(self._file.fileno(), self._ends[slot + 1] - self._ends[slot], self._ends[slot])


class Frames(Sequence[bytes]):
    """A JPEG per step. At the first look, `locate` turns all of `keys` into slots, decoding just those frames."""

    def __init__(self, spool: Spool, keys: np.ndarray, locate: Callable[[np.ndarray], np.ndarray] = np.asarray) -> None:
        self._spool, self._keys, self._locate = spool, keys, locate
        self._slots: np.ndarray | None = None
        self._latest = (-1, b"")

    @classmethod
    def of(cls, jpegs: Iterable[bytes]) -> "Frames":
        spool = Spool()
        return cls(spool, np.fromiter(map(spool.add, jpegs), np.int64))

    def take(self, steps: np.ndarray) -> "Frames":
        return Frames(self._spool, self._keys[steps], self._locate)

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, step: Any) -> Any:
        if isinstance(step, slice):
            return self.take(np.arange(len(self))[step])
        if self._slots is None:
            self._slots = self._locate(self._keys)
        slot, latest = self._slots[step], self._latest
        if slot != latest[0]:  # A held frame stays the same object, which is how a writer knows it.
            latest = self._latest = slot, self._spool[slot]
        return latest[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
