"""Putting streams on one clock, and finding the steps that all of them cover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fpl_core.bags.messages import NANOSECONDS
from fpl_core.episode import SAME_TIME, grid, latest_at
from fpl_core.errors import UserError
from fpl_core.readers.source import Span, check_duration

MAX_GAP_S = 2.0
"""A camera or an arm may be silent for this long. Holding its last value any longer would invent data."""
JUMP_S = 1.0
DISAGREEMENT_S = 0.25
"""Streams whose delays differ by more than this were stamped by different clocks."""
STAMPS, RECEIVE_TIMES = "header stamps", "receive times"


@dataclass(frozen=True, slots=True)
class Track:
    """Some rows of a topic. `received` is in seconds from the bag's start, and `stamped` in ns."""

    topic: str
    rows: np.ndarray
    received: np.ndarray
    stamped: np.ndarray
    stale_s: float | None
    """A longer silence is flagged. None for commands, which hold until the next."""
    continuous: bool
    """Whether the episode lasts only as long as this stream does."""

    def take(self, kept: np.ndarray) -> "Track":
        return replace(self, rows=self.rows[kept], received=self.received[kept], stamped=self.stamped[kept])

    def during(self, span: Span | None) -> "Track":
        """In order of arrival, without what came before the bag's clock started."""
        track = self.take(self.received >= 0)
        track._check_order()
        track = track.take(np.argsort(track.received, kind="stable"))
        if span:
            first, last = np.searchsorted(track.received, [span[0] - SAME_TIME, span[1] + SAME_TIME]).tolist()
            # What is sent only when it changes may have been sent long before.
            track = track.take(np.arange(first if self.continuous else max(first - 1, 0), last))
        return track

    def _check_order(self) -> None:
        """Sorting mends a late message, but would shuffle together two runs over the same times."""
        jumps = np.flatnonzero(np.diff(self.received) < -JUMP_S)
        if 0 < len(jumps) <= len(self.received) / 20:
            before, after = np.split(self.received, [jumps[0] + 1])
            if ((after > before.min()) & (after < before.max())).sum() > 5 * len(jumps):
                raise UserError(
                    f"the bag's clock goes back {before[-1] - after[0]:.1f} s on {self.topic}, as it does when a "
                    "simulator is reset. Record one bag per run."
                )


@dataclass(frozen=True, slots=True)
class Timed:
    """A track on the episode's clock, sorted by it."""

    track: Track
    times: np.ndarray

    def rows_at(self, times: np.ndarray) -> np.ndarray:
        return self.track.rows[latest_at(self.times, times)]


def on_one_clock(tracks: Sequence[Track]) -> tuple[list[Timed], str, list[str]]:
    """Header stamps say when a thing was measured, so they are used if every stream's can be believed."""
    sensors = [track for track in tracks if track.stale_s is not None]
    origin = int(sensors[0].stamped[0])
    doubts = [f"the stamps on {track.topic} {fault}" for track in sensors if (fault := _fault(track))]
    doubts = doubts or _disagreements(sensors, origin)
    if doubts or len(sensors) < len(tracks):  # Commands carry no stamp of when they were sent.
        flags = [f"receive times are used, since {doubts[0]}"] if doubts else []
        return [Timed(track, track.received) for track in tracks], RECEIVE_TIMES, flags
    timed = []
    for track in tracks:
        track = track.take(np.argsort(track.stamped, kind="stable"))
        timed.append(Timed(track, (track.stamped - origin) / NANOSECONDS + sensors[0].received[0]))
    return timed, STAMPS, []


def _fault(track: Track) -> str | None:
    advance, waited = np.diff(track.stamped) / NANOSECONDS, np.diff(track.received)
    starts_at_zero = track.stamped[0] == 0 and len(advance) and 0 < advance[0] <= MAX_GAP_S  # As a simulator does.
    if not track.stamped[int(starts_at_zero) :].all():
        return "are zero"
    if (advance < -JUMP_S / 10).any() or (advance - waited > JUMP_S).any():
        return "jump"
    changed = np.concatenate([[0], np.flatnonzero(advance) + 1, [len(track.stamped)]])
    if (track.received[changed[1:] - 1] - track.received[changed[:-1]] > DISAGREEMENT_S).any():
        return "are frozen"
    return "are frozen" if len(advance) and not advance.any() else None


def _disagreements(tracks: Sequence[Track], origin: int) -> list[str]:
    def lead(track: Track) -> np.ndarray:
        return (track.stamped - origin) / NANOSECONDS - track.received

    first = max(tracks, key=lambda track: len(track.rows))
    gaps = [(t, np.median(np.abs(lead(t) - np.interp(t.received, first.received, lead(first))))) for t in tracks]
    return [f"{t.topic} and {first.topic} are stamped {gap:.1f} s apart" for t, gap in gaps if gap > DISAGREEMENT_S]


def step_times(streams: Sequence[Timed], commands: Timed | None, tick: float) -> tuple[np.ndarray, list[str]]:
    """The steps, from when every sensor has been heard, and what is amiss with the streams."""
    sensors = [timed for timed in streams if timed.track.stale_s is not None]
    steady = [timed for timed in sensors if timed.track.continuous]
    late, early = max(sensors, key=lambda timed: timed.times[0]), min(steady, key=lambda timed: timed.times[-1])
    first, last = min(timed.times[0] for timed in steady), max(timed.times[-1] for timed in steady)
    start, end = late.times[0], last if last - early.times[-1] <= MAX_GAP_S else early.times[-1]
    flags = []
    if start - first > JUMP_S:
        flags.append(f"the first {start - first:.1f} s are left out: {late.track.topic} had not started")
    if end < last:
        flags.append(f"the last {last - end:.1f} s are left out: {early.track.topic} had stopped")
    if end < start or (last - first > 2 * MAX_GAP_S and end - start < (last - first) / 2):
        culprit = late if start - first > last - end else early
        raise UserError(
            f"{culprit.track.topic} runs only from {culprit.times[0]:.1f} to {culprit.times[-1]:.1f} s of "
            f"{last:.1f} s. Import that part with --range START:END, or choose other topics."
        )
    for timed in sensors:
        flags += _silences(timed, start, end, tick)
    check_duration(end - start, early.track.topic)
    sent = np.unique(commands.times) if commands else np.empty(0)
    sent = sent[(sent > start - tick / 2) & (sent < end + tick / 2)]
    # Commands at the robot's own rate are the steps: a grid beside them would skip and repeat some.
    if len(sent) > 1 and (abs(np.diff(sent) / tick - 1) < 0.5).all():
        before, after = sent[0] - grid(sent[0] - start, tick)[:0:-1], sent[-1] + grid(end - sent[-1], tick)[1:]
        return np.concatenate([before, sent, after]), flags
    return start + grid(end - start, tick), flags


def _silences(timed: Timed, start: float, end: float, tick: float) -> list[str]:
    track = timed.track
    heard = np.concatenate([[start], timed.times[(timed.times > start) & (timed.times < end)], [end]])
    gaps = np.diff(heard)
    worst, usual = int(gaps.argmax()), float(np.median(np.diff(timed.times))) if len(timed.times) > 1 else 0.0
    silence = f"{track.topic} is silent for {gaps[worst]:.1f} s from {heard[worst]:.1f} s"
    if track.continuous and gaps[worst] > MAX_GAP_S + SAME_TIME:
        breaks = np.flatnonzero(gaps > MAX_GAP_S + SAME_TIME)
        parts = zip(heard[np.append(0, breaks + 1)], heard[np.append(breaks, -1)], strict=True)
        ranges = [f"--range {max(low, 0):.2f}:{high:.2f}" for low, high in parts if high - low > JUMP_S]
        cure = f"Import its parts with {' '.join(ranges[:8])}" if ranges else "Choose other topics"
        raise UserError(f"{silence} (limit {MAX_GAP_S:.0f} s). {cure}.")
    flags = [silence] if gaps[worst] > max(track.stale_s or 0.0, 3 * usual) + SAME_TIME else []
    if track.continuous and usual > 2 * tick:
        flags.append(f"{track.topic} was recorded at only {1 / usual:.1f} Hz")
    return flags
