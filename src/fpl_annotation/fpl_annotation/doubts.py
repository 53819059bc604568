"""Episodes that a progress model is unsure of. They go to a person before any other pair."""

from collections.abc import Collection, Mapping

import numpy as np

from fpl_annotation.graph import ComparisonGraph, pair_of
from fpl_annotation.selection import PARTNERS, Choice
from fpl_core.grades import SURE, Grade


class Doubts:
    def __init__(self, graph: ComparisonGraph, rng: np.random.Generator) -> None:
        self._graph, self._rng = graph, rng
        self.grades: Mapping[str, Grade] = {}
        self._waiting: list[str] = []
        """The least sure last."""
        self._settled: set[str] = set()

    def believe(self, grades: Mapping[str, Grade]) -> None:
        unsure = [episode for episode, grade in grades.items() if grade.confidence < SURE]
        self.grades, self._waiting = grades, sorted(unsure, key=lambda episode: -grades[episode].confidence)

    def settle(self, *episodes: str) -> None:
        self._settled.update(episodes)

    def choose(self, annotator: str, holding: Collection[tuple[str, str]]) -> Choice | None:
        """Each is offered once, beside a sure episode with a like score: a tie then confirms its grade."""
        while self._waiting:
            episode = self._waiting.pop()
            if episode in self._settled or any(episode in pair for pair in holding):
                continue
            if partner := self._partner(episode, annotator):
                self.settle(episode, partner)
                a, b = self._rng.permutation([episode, partner]).tolist()
                return Choice(a, b, "uncertain")
        return None

    def _partner(self, episode: str, annotator: str) -> str | None:
        graph, grades = self._graph, self.grades
        row = graph.rows.get(episode, -1)
        group = next((group for group in graph.groups if row in group), np.zeros(0, int))
        others = [
            graph.ids[other]
            for other in self._rng.permutation(group)[:PARTNERS]
            if other != row
            and graph.ids[other] in grades
            and annotator not in graph.judges.get(pair_of(row, other), ())
        ]
        score = grades[episode].score
        return min(others, key=lambda o: (grades[o].confidence < SURE, abs(grades[o].score - score)), default=None)
