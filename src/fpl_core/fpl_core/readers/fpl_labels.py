"""The FPL release's preference files as judgements between imported rollouts."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from fpl_core.documents import parse
from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.readers.fpl_release import PAIR_FILE, ReleaseSource, read_labels

_WINNERS = {"a": "a", "b": "b", "equal": "tie"}


class Labels:
    """Knows a rollout by its time stamp, and by each ending of its path: label files name other people's disks."""

    def __init__(self) -> None:
        self._by_stamp: dict[str, set[str]] = defaultdict(set)
        self._by_ending: dict[tuple[str, ...], set[str]] = defaultdict(set)

    def meet(self, source: ReleaseSource, episode_id: str) -> None:
        if stamp := source.facts.get("timestamp"):
            self._by_stamp[str(stamp)].add(episode_id)
        for ending in _endings(str(source.path.absolute())) if source.first else ():
            self._by_ending[ending].add(episode_id)

    def judgements(self, file: Path) -> Iterator[Judgement | UserError]:
        """A bad answer is handed on as an error, and the file's other answers still count."""
        labels = read_labels(file)
        a, b = (self._episode(file, labels, f"rollout_{side}") for side in "AB")
        session = labels.get("session_timestamp") or (
            file.absolute().parent.name if file.name == PAIR_FILE else file.stem
        )
        for axis, answer in dict(labels["preferences"]).items():
            if not (winner := _WINNERS.get(str(answer).strip().lower())):
                yield UserError(f'{file}: "{axis}" has the answer "{answer}", not A, B or Equal.')
                continue
            fields = {"episode_a": a, "episode_b": b, "axis": axis, "winner": winner, "annotator": "unknown"}
            try:
                yield parse(
                    Judgement, {"id": uuid5(NAMESPACE_OID, repr((session, a, b, axis, winner))), **fields}, file
                )
            except UserError as error:
                yield error

    def _episode(self, file: Path, labels: dict[str, Any], side: str) -> str:
        if file.name == PAIR_FILE:
            name = f"{side}.hdf5"
            found = self._by_ending.get(_endings(str(file.absolute().with_name(name)))[0], set())
        else:
            path, stamp = labels.get(f"{side}_id"), labels.get(f"{side}_timestamp")
            # Every pair has a rollout_A, so that name alone tells nothing.
            endings = [end for end in _endings(str(path or "")) if len(end) > 1 or not end[0].startswith("rollout_")]
            found = next((self._by_ending[ending] for ending in endings if ending in self._by_ending), set())
            name, found = str(path or stamp), found if len(found) == 1 else self._by_stamp.get(str(stamp), found)
        if len(found) != 1:
            what = "could be several rollouts" if found else "was not imported"
            raise UserError(f"{file}: {name} {what}. Name the labels' and the rollouts' folders in one `fpl import`.")
        return next(iter(found))


def _endings(path: str) -> list[tuple[str, ...]]:
    """The longest first."""
    parts = PurePosixPath(path.removesuffix(".hdf5").removesuffix("_large")).parts[-64:]
    return [parts[start:] for start in range(len(parts))]
