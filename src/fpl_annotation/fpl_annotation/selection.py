"""Which pair to ask a person about next."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_annotation.graph import ComparisonGraph, Pair, pair_of
from fpl_annotation.information import DEFAULT_UNCERTAINTY, Beliefs, TrackRecord, information
from fpl_core.axes import Axis
from fpl_core.judgement import Judgement, Selection
from fpl_core.judging.rivals import rivals

OVERLAP_SHARE = 0.15
CHECK_SHARE = 0.1
"""Pairs of held-out episodes. They are drawn without the model, so that they measure it fairly."""
BRIDGE_SHARE = 0.25
RIVALRY_SHARE = 0.5
"""While there are steered rollouts that nobody has compared."""
UNSCORED_SHARE = 0.5
"""The most that goes to episodes which the model has not scored."""
TELLING_LEAD = 0.35
"""The difference in z-score at which ties turn into wins. An answer about a closer pair is mostly noise."""
USUAL_VARIANCE_PER_STD = DEFAULT_UNCERTAINTY / 4
"""Taken at face value, uncertainty sends most pairs to a few odd episodes. So it counts unsquared, and for less."""
ANCHORS, PARTNERS = 12, 48
"""A choice weighs this many episodes against that many, however large the project."""


@dataclass(frozen=True, slots=True)
class Choice:
    a: str
    b: str
    selection: Selection


class PairChooser:
    """Rivals aside, one end of each new pair has been judged before, so that the graph grows in one piece."""

    def __init__(self, rng: np.random.Generator, overlap: float = OVERLAP_SHARE) -> None:
        self.graph = ComparisonGraph()
        self._rng, self._overlap = rng, overlap
        self._offered: set[Pair] = set()
        self._awaiting_second: dict[str, list[Pair]] = {}
        self._questions: tuple[str, ...] = ()
        self._record = TrackRecord()
        self._z: np.ndarray = np.zeros((0, 0))
        self._variance: np.ndarray = np.zeros((0, 0))
        self._shown = np.zeros(0)
        """How often each episode was offered since the model last scored it."""

    def judged(self, a: str, b: str, annotator: str, by_person: bool = True, skipped: bool = False) -> None:
        if a != b and a in self.graph.rows and b in self.graph.rows:
            pair = pair_of(self.graph.rows[a], self.graph.rows[b])
            if by_person and pair not in self.graph.judges:
                self._awaiting_second.setdefault(annotator, []).append(pair)
            self.graph.add(pair, annotator, joins=not skipped)

    def believe(self, beliefs: Beliefs, is_new_model: bool = True) -> None:
        known = [episode in self.graph.rows for episode in beliefs.episodes]
        rows = [self.graph.rows[episode] for episode in beliefs.episodes if episode in self.graph.rows]
        self._make_room()
        self._z, self._variance = np.full((2, len(self.graph.ids), len(beliefs.questions)), np.nan, np.float32)
        self._z[rows], self._variance[rows] = beliefs.z[known], beliefs.uncertainty[known] * USUAL_VARIANCE_PER_STD
        if is_new_model:
            self._shown[:] = 0
            self._record.fade()
        self._questions = beliefs.questions

    def answered(self, judgement: Judgement) -> None:
        """A new answer, on the axis that its wording stands for."""
        a, b = (self.graph.rows.get(name, len(self._z)) for name in (judgement.episode_a, judgement.episode_b))
        if judgement.axis in self._questions and max(a, b) < len(self._z):
            scores = self._z[:, self._questions.index(judgement.axis)]
            self._record.add(judgement.axis, scores[a] - scores[b], judgement.winner)

    def choose(
        self, annotator: str, holding: Collection[tuple[str, str]] = (), questions: Sequence[str] = ()
    ) -> Choice | None:
        """A pair that `annotator` has neither judged nor is `holding`, with shuffled sides. None if there is none."""
        graph, rows = self.graph, self.graph.rows
        held = {pair_of(rows[a], rows[b]) for a, b in holding if a in rows and b in rows}
        self._make_room()
        for pair, selection in self._proposals(annotator, questions):
            if pair not in held and annotator not in graph.judges.get(pair, ()):
                self._offered.add(pair)
                self._shown[list(pair)] += 1
                a, b = self._rng.permutation(pair)
                return Choice(graph.ids[a], graph.ids[b], selection)
        return None

    def _make_room(self) -> None:
        if new := len(self.graph.ids) - len(self._shown):
            self._shown = np.pad(self._shown, (0, new))
        if new := len(self.graph.ids) - len(self._z):
            self._z, self._variance = (
                np.pad(values, ((0, new), (0, 0)), constant_values=np.nan) for values in (self._z, self._variance)
            )

    def _proposals(self, annotator: str, questions: Sequence[str]) -> Iterator[tuple[Pair, Selection]]:
        """The best first. The later ones matter only in a project that is running out of pairs."""
        graph = self.graph
        if self._rng.random() < self._overlap:
            yield from ((pair, "overlap") for pair in self._second_opinions(annotator))
        groups = self._groups_in_turn()
        for group in groups:
            for pair, selection in self._ranked(group, questions):
                if pair not in graph.judges and pair not in self._offered:
                    yield pair, selection
        for group in [*groups, np.arange(len(graph.ids))]:
            order = self._rng.permutation(group)
            for gap in range(1, len(order)):
                for pair in map(pair_of, order, order[gap:]):
                    yield pair, "overlap" if pair in graph.judges else "diverse"

    def _second_opinions(self, annotator: str) -> Iterator[Pair]:
        """Pairs that just one other person has judged, from each such person about equally often."""
        others = [pairs for name, pairs in self._awaiting_second.items() if name != annotator]
        for index in self._rng.permutation(len(others)):
            pairs = others[index]
            for place in self._rng.choice(len(pairs), min(len(pairs), 32), replace=False):
                if len(self.graph.judges[pairs[place]]) == 1:
                    yield pairs[place]

    def _groups_in_turn(self) -> list[np.ndarray]:
        """A random order in which large groups tend to come early."""
        groups, wants_check = self.graph.groups, self._rng.random() < CHECK_SHARE
        delays = self._rng.exponential(size=len(groups)) / [len(group) for group in groups]
        wrong_side = [self.graph.held_out[group[0]] != wants_check for group in groups]
        return [groups[index] for index in np.lexsort((delays, wrong_side))]

    def _ranked(self, group: np.ndarray, questions: Sequence[str]) -> Iterator[tuple[Pair, Selection]]:
        graph, rng = self.graph, self._rng
        linked = group[graph.degree[group] > 0]
        if not len(linked):  # Nothing is answered yet. Start from what others have on their screens.
            linked = group[self._shown[group] > 0] if self._shown[group].any() else group
        anchors = self._sample(linked, ANCHORS)
        scored = ~np.isnan(self._z[group, 0]) if self._questions else np.zeros(len(group), bool)
        apart = linked[(graph.component[linked] != graph.component[anchors[0]]) & (graph.degree[linked] > 0)]
        selection: Selection = "check" if graph.held_out[group[0]] else "diverse"
        if selection == "diverse":
            yield from ((pair, "rival") for pair in self._rivalries(group, group[scored]))
        if len(apart) and rng.random() < BRIDGE_SHARE:
            selection, anchors, group = "bridge", anchors[:1], apart
        elif selection == "diverse" and scored.any() and rng.random() >= min(1 - scored.mean(), UNSCORED_SHARE):
            selection, group = "uncertain", group[scored]
        partners = self._sample(group, PARTNERS)
        if selection == "uncertain":
            worth = self._information(anchors, partners, questions)
        else:
            unlike = (graph.kind[anchors, None] != graph.kind[partners]).sum(axis=-1) * (selection != "check")
            # Each difference adds to a pair's odds. Always taking the most unlike would spend all on a few failures.
            luck = rng.random(unlike.shape) ** (1 / (1 + unlike))
            worth = luck - self._use(anchors)[:, None] - 2 * self._use(partners)
        for place in np.argsort(-worth, axis=None):
            anchor, partner = anchors[place // len(partners)], partners[place % len(partners)]
            if anchor != partner:
                yield pair_of(anchor, partner), selection

    def _rivalries(self, group: np.ndarray, scored: np.ndarray) -> Iterator[Pair]:
        """A steered rollout, against others' episodes whose scores are near what it was asked for."""
        graph, rng = self.graph, self._rng
        waiting = [row for row in group[self._use(group) == 0].tolist() if row in graph.targets]
        if not waiting or rng.random() >= RIVALRY_SHARE:
            return
        rollout = rng.choice(waiting)
        slugs = (Axis.from_wording(question).slug for question in self._questions)
        target = np.array([graph.targets[rollout].get(slug, np.nan) for slug in slugs])
        if not np.isnan(target).all():
            others = scored[graph.kind[scored, 0] != graph.kind[rollout, 0]]
            yield from (pair_of(rollout, rival) for rival in rng.permutation(others[rivals(self._z[others], target)]))

    def _use(self, rows: np.ndarray) -> np.ndarray:
        return np.maximum(self.graph.degree[rows], self._shown[rows])

    def _sample(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Up to `count` of `rows`, favouring those that were compared least."""
        delays = self._rng.exponential(size=len(rows)) * (1 + self._use(rows)) ** 2
        return rows[np.argpartition(delays, min(count, len(rows)) - 1)[:count]]

    def _information(self, anchors: np.ndarray, partners: np.ndarray, questions: Sequence[str]) -> np.ndarray:
        """On one of the axes that the person answers. Doubt shrinks for what was asked since the model was made.

        A pair that is close on every axis would not teach the model what makes no difference to each.
        """
        axes = [column for column, question in enumerate(self._questions) if question in questions or not questions]
        columns = axes or list(range(len(self._questions)))
        axis = self._rng.choice(columns, p=self._record.shares([self._questions[column] for column in columns]))
        (z_a, variance_a), (z_b, variance_b) = (
            (self._z[rows, axis], self._variance[rows, axis] / (1 + self._shown[rows])) for rows in (anchors, partners)
        )
        return np.nan_to_num(information(np.abs(z_a[:, None] - z_b) - TELLING_LEAD, variance_a[:, None] + variance_b))
