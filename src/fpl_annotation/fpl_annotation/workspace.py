"""A project as the app holds it in memory, kept level with the files."""

import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from uuid import UUID

import numpy as np

from fpl_annotation.doubts import Doubts
from fpl_annotation.information import Beliefs
from fpl_annotation.selection import OVERLAP_SHARE, Choice, PairChooser
from fpl_core.documents import now, parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.grades import COMPLETION, Grade
from fpl_core.judgement import TURNED, Judgement, Selection, Winner, question_of
from fpl_core.judging.vocabulary import Decision, Vocabulary
from fpl_core.project import Project

Viewing = tuple[str, frozenset[str]]
"""A person, and the two episodes that they see."""


class Workspace:
    """Safe to use from many threads. Files are read and written outside the lock."""

    def __init__(self, project: Project, overlap: float = OVERLAP_SHARE, seed: int | None = None) -> None:
        self.project = project
        self.episodes: dict[str, EpisodeInfo] = {}
        self.vocabulary = Vocabulary()
        rng = np.random.default_rng(seed)
        self._chooser = PairChooser(rng, overlap)
        self._doubts = Doubts(self._chooser.graph, rng)
        self._journal, self._decision_journal = project.judgements.journal(), project.judgements.decisions()
        self._decisions: set[Decision] = set()
        self._judgements: dict[UUID, Judgement] = {}
        self._by_viewing: dict[Viewing, list[UUID]] = defaultdict(list)
        self._selections: dict[Viewing, Selection] = {}
        self._early: list[Judgement] = []
        """Judgements that were copied in ahead of their episodes."""
        self._wordings: Counter[str] = Counter()
        self._people: Counter[str] = Counter()
        self._lock, self._refreshing, self._deciding = threading.Lock(), threading.Lock(), threading.Lock()
        self._answering: dict[str, threading.Lock] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes, or a copy from another machine, have added."""
        with self._refreshing:
            for judgement in self._journal.news():
                self._take(judgement)
            with self._deciding:
                self._learn(self._decision_journal.news())
            self._refresh_episodes()

    def _refresh_episodes(self) -> None:
        """A damaged episode is raised, once the sound ones are in."""
        store, new, faults = self.project.episodes, [], []
        names = {path.name for path in store.folder.iterdir()} if store.folder.is_dir() else set()
        for name in filter(store.__contains__, sorted(names - self.episodes.keys())):
            try:
                new.append(store.info(name))
            except UserError as error:
                faults.append(error)
        if new:
            with self._lock:
                self.episodes = self.episodes | {info.id: info for info in new}
                self._chooser.graph.add_episodes(info for info in new if info.cameras)
                early, self._early = self._early, []
                for judgement in early:
                    self._link(judgement)
        if faults:
            raise faults[0]

    def standing(self) -> list[Judgement]:
        with self._lock:
            judgements = list(self._judgements.values())
        return [judgement for judgement in judgements if not judgement.undone]

    def on_axes(self) -> list[Judgement]:
        return self.vocabulary.apply(self.standing())

    def counts(self) -> tuple[Counter[str], Counter[str]]:
        """Answers by wording, and by person."""
        with self._lock:
            return +self._wordings, +self._people

    def coverage(self) -> dict[str, int]:
        with self._lock:
            graph = self._chooser.graph
            linked = graph.degree > 0
            return {
                "episodes": len(graph.ids),
                "compared": int(linked.sum()),
                "pairs": len(graph.judges),
                "gaps": sum(max(0, len(set(graph.component[group[linked[group]]])) - 1) for group in graph.groups),
            }

    def episode(self, name: str) -> EpisodeInfo:
        if name not in self.episodes:
            raise UserError(f'There is no episode "{name}". `fpl episodes` lists them.')
        return self.episodes[name]

    def believe(self, beliefs: Beliefs, is_new_model: bool) -> None:
        with self._lock:
            self._chooser.believe(beliefs, is_new_model)

    def doubt(self, grades: Mapping[str, Grade]) -> None:
        with self._lock:
            self._doubts.believe(grades)

    @property
    def is_graded(self) -> bool:
        return bool(self._doubts.grades)

    def next_pair(self, annotator: str, holding: Collection[tuple[str, str]], axes: Sequence[str]) -> Choice | None:
        questions = [self.vocabulary.resolve(axis)[0] for axis in axes]
        can_settle = not axes or self.vocabulary.resolve(COMPLETION.question)[0] in questions
        with self._lock:
            choice = self._doubts.choose(annotator, holding) if can_settle else None
            choice = choice or self._chooser.choose(annotator, holding, questions)
        if choice:
            self.offer(annotator, choice)
        return choice

    def offer(self, annotator: str, choice: Choice) -> None:
        """The page is never told why it got a pair, so that a second opinion is blind."""
        self._selections[annotator, frozenset((choice.a, choice.b))] = choice.selection

    def answers(self, annotator: str, a: str, b: str) -> dict[str, Winner]:
        """A person's own answers about a pair, by wording, as seen with `a` on the left."""
        own = self._own((annotator, frozenset((a, b))))
        return {j.axis: j.winner if j.episode_a == a else TURNED[j.winner] for j in own if not j.undone}

    def answer(
        self, annotator: str, a: str, b: str, axis: str, winner: Winner | None, seconds: float | None = None
    ) -> None:
        """Give, change or (with None) undo an answer. It is on disk on return, and saying it twice adds nothing."""
        viewing = annotator, frozenset((self.episode(a).id, self.episode(b).id))
        with self._answering.setdefault(annotator, threading.Lock()):
            earlier = [j for j in self._own(viewing) if question_of(j.axis) == question_of(axis)]
            if winner is None:
                records = [self._revised(j, undone=True) for j in earlier if not j.undone]
            elif earlier:
                edits = ((j, winner if j.episode_a == a else TURNED[winner]) for j in earlier)
                records = [self._revised(j, winner=w, undone=None) for j, w in edits if j.undone or j.winner != w]
            else:
                fields = {"episode_a": a, "episode_b": b, "axis": axis, "winner": winner, "annotator": annotator}
                provenance = {"selection": self._selections.get(viewing), "seconds": seconds}
                records = [parse(Judgement, fields | provenance, "The answer")]
            self._journal.add(records)
            for record in records:
                self._take(record)

    def decide(self, decision: Decision) -> None:
        with self._deciding:
            if clash := self.vocabulary.clash(decision):
                raise UserError(
                    'That would join "{}" and "{}" against their plain sense. Choose the other direction.'.format(
                        *clash
                    )
                )
            self._decision_journal.add([decision])
            self._learn([decision])

    def _learn(self, decisions: Iterable[Decision]) -> None:
        if new := set(decisions) - self._decisions:
            self._decisions |= new
            self.vocabulary = Vocabulary(self._decisions)

    def _own(self, viewing: Viewing) -> list[Judgement]:
        with self._lock:
            return [self._judgements[key] for key in self._by_viewing.get(viewing, ())]

    @staticmethod
    def _revised(judgement: Judgement, **changes: object) -> Judgement:
        return judgement.model_copy(update={"revision": judgement.revision + 1, "created": now(), **changes})

    def _take(self, judgement: Judgement) -> None:
        with self._lock:
            if not judgement.supersedes(earlier := self._judgements.get(judgement.id)):
                return
            self._judgements[judgement.id] = judgement
            for each, change in ((earlier, -1), (judgement, 1)):
                if each and not each.undone and each.winner != "skip":
                    self._wordings[each.axis] += change
                    self._people[each.annotator] += change
            if not (judgement.span_a or judgement.span_b):
                if earlier is None:
                    episodes = frozenset((judgement.episode_a, judgement.episode_b))
                    self._by_viewing[judgement.annotator, episodes].append(judgement.id)
                    self._chooser.answered(*self.vocabulary.apply([judgement]))
                self._link(judgement)
                stands = judgement.method == "person" and not judgement.undone and judgement.winner != "skip"
                if stands and question_of(judgement.axis) == COMPLETION.question:
                    self._doubts.settle(judgement.episode_a, judgement.episode_b)

    def _link(self, judgement: Judgement) -> None:
        if judgement.episode_a in self.episodes and judgement.episode_b in self.episodes:
            j = judgement
            self._chooser.judged(j.episode_a, j.episode_b, j.annotator, j.method == "person", j.winner == "skip")
        else:
            self._early.append(judgement)
