"""Bringing recordings into a project, or reading one where it lies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.progress import note, track
from fpl_core.project import Project
from fpl_core.readers.finding import KINDS, find_recordings, is_labels, one_recording, open_sources
from fpl_core.readers.source import ImportOptions, Source, Span, reading

if TYPE_CHECKING:
    from fpl_core.readers.fpl_release import ReleaseSource


def read_recording(path: Path, project: Project, options: ImportOptions | None = None) -> Episode:
    """A recording of one episode. A bag's frames are decoded only when they are looked at."""
    path = one_recording(path)
    options = options or ImportOptions(robot=project.robot("droid"))
    with reading(path):
        source, *others = open_sources(path, options)
        if others:
            raise UserError(f"{path} holds {len(others) + 1} episodes. Bring them in with `fpl import` first.")
        return source.preview(source.info(project.settings.task, next(iter(options.spans), None)))


def find_episode(project: Project, name: str) -> Episode:
    """The project's episode with this id, or else the recording at this path."""
    if name in project.episodes:
        return project.episodes.load(name)
    if not name or not Path(name).expanduser().exists():
        raise UserError(f'"{name}" is neither an episode (`fpl episodes` lists them) nor a file or folder.')
    episode = read_recording(Path(name).expanduser(), project)
    for flag in episode.info.flags:
        note(f"{name}: {flag}")
    return episode


@dataclass(frozen=True, slots=True)
class Imported:
    path: Path
    info: EpisodeInfo
    new: bool


class Importer:
    """Adds recordings to a project, each once, whatever it is called. What cannot come in is listed in `faults`."""

    def __init__(self, project: Project, options: ImportOptions) -> None:
        self._project, self._options = project, options
        self._known: dict[tuple[str, Span | None], list[EpisodeInfo]] = {}
        for info in project.episodes.infos():
            self._known.setdefault((info.recording, info.span), []).append(info)
        self._rollouts: list[tuple[ReleaseSource, str]] = []
        self.faults: dict[str, None] = {}
        self.new_judgements = 0

    def add(self, paths: Sequence[Path]) -> list[Imported]:
        found = [recording for path in paths for recording in self._find(path)]
        recordings = [path for path in found if not is_labels(path)]
        imported = [each for path in track(recordings, "Importing") for each in self._add_recording(path)]
        if labels := [path for path in found if is_labels(path)]:
            self._add_judgements(labels)
        return imported

    def _fault(self, error: UserError) -> None:
        if str(error) not in self.faults:  # A dataset's episodes may all fail in the same way.
            self.faults[str(error)] = None
            note(" ".join(str(error).splitlines()))

    def _find(self, path: Path) -> list[Path]:
        try:
            with reading(path):
                if found := list(find_recordings(path)):
                    return found
            raise UserError(f"{path} does not hold {KINDS}.")
        except UserError as error:
            self._fault(error)
            return []

    def _add_recording(self, path: Path) -> Iterator[Imported]:
        try:
            with reading(path):
                sources = open_sources(path, self._options)[::-1]
        except UserError as error:
            self._fault(error)
            return
        spans: Sequence[Span | None] = self._options.spans
        while sources:
            source = sources.pop()  # Each lets go of its rows before the next is read.
            for span in spans or [None]:
                try:
                    yield self._add_part(source, span)
                except UserError as error:
                    self._fault(error)

    def _add_part(self, source: Source, span: Span | None) -> Imported:
        with reading(source.path):
            info = source.info(self._project.settings.task, span)
            same = self._known.setdefault((info.recording, info.span), [])
            # What was saved of a cut recording shares its identity with the whole of it.
            whole = info.steps and info.id not in self._project.episodes
            known = next((other for other in same if not whole or other.steps == info.steps), None)
            episode = None if known else source.read(info)
        if episode:
            self._project.episodes.add(episode)
            same.append(info := episode.info)
        if source.kind == "fpl":
            self._rollouts.append((cast("ReleaseSource", source), (known or info).id))
        return Imported(source.path, known or info, not known)

    def _add_judgements(self, files: Sequence[Path]) -> None:
        from fpl_core.readers.fpl_labels import Labels

        labels, fresh = Labels(), {}
        for rollout in self._rollouts:
            labels.meet(*rollout)
        for file in files:
            try:
                with reading(file):
                    if self._options.spans:
                        raise UserError("its answers are about whole rollouts. Import it without --range.")
                    for judgement in labels.judgements(file):
                        if isinstance(judgement, UserError):
                            self._fault(judgement)
                        else:
                            fresh[judgement.id] = judgement
            except UserError as error:
                self._fault(error)
        for judgement in self._project.judgements.all():
            fresh.pop(judgement.id, None)
        self._project.judgements.add(fresh.values())
        self.new_judgements += len(fresh)
