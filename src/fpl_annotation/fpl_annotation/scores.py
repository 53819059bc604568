"""The newest reward model's scores, worked out in the background so that no request waits for them."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from fpl_annotation.information import Beliefs
from fpl_core.axes import Axis, AxisScore
from fpl_core.errors import UserError, cure_for_import
from fpl_core.project import Project

EPISODES_AT_ONCE = 16
MAX_EXTRA_AXES = 16


class Scoring(Protocol):
    def axes(self, wordings: Sequence[str] = ()) -> list[Axis]: ...

    def readable(self) -> list[str]: ...

    def score(self, episodes: Sequence[str], wordings: Sequence[str] = ()) -> list[AxisScore]: ...


OpenScoring = Callable[[Project, str], Scoring]


class ScoreBoard:
    """One thread calls `catch_up`, and any may read."""

    def __init__(self, project: Project, open_scoring: OpenScoring | None, model: str | None = None) -> None:
        self._project, self._open, self._fixed = project, open_scoring, model
        self._scoring: Scoring | None = None
        self._tried: dict[str, set[str]] = {}
        self._extra: list[str] = []
        self._readable: set[str] = set()
        self._listed = 0
        self.scores: dict[str, dict[str, AxisScore]] = {}
        """By question, then by episode."""
        self.model: str | None = None
        self.trained: list[str] = []
        self.problem: str | None = None

    def want(self, question: str) -> None:
        """Have every episode scored on words that the model was not trained on."""
        if question not in (*self.trained, *self._extra):
            self._extra = [*self._extra, question][-MAX_EXTRA_AXES:]

    def is_pending(self, question: str) -> bool:
        return self._scoring is not None and (
            self._listed < 0 or not self._readable <= self._tried.get(question, set())
        )

    def catch_up(self, episodes: Collection[str], leaving: threading.Event) -> bool:
        """Score what is not scored yet, unless `leaving` is set. Says whether there was anything."""
        has_news = False
        if scoring := self._newest():
            if self._listed != len(episodes):
                self._readable, self._listed = {*scoring.readable()}, len(episodes)
            for questions in filter(None, [self.trained, *([question] for question in self._extra)]):
                todo = sorted(self._readable - self._tried.setdefault(questions[0], set()))
                for start in range(0, len(todo), EPISODES_AT_ONCE):
                    if leaving.is_set():
                        return False
                    self._score(scoring, todo[start : start + EPISODES_AT_ONCE], questions)
                    has_news = True
        return has_news

    def beliefs(self) -> Beliefs | None:
        columns = [self.scores.get(question, {}) for question in self.trained]
        if not columns or not columns[0]:
            return None
        return Beliefs.of([column[episode] for episode in columns[0] for column in columns], self.trained)

    def _newest(self) -> Scoring | None:
        if self._open and (names := self._project.models.names("reward")):
            name = self._fixed or names[-1]
            if name != self.model:
                self.model, self._scoring, self.problem, self.trained = name, None, None, []
                self.scores, self._tried, self._listed = {}, {}, -1
                try:
                    self._scoring = self._open(self._project, name)
                    self.trained = [axis.question for axis in self._scoring.axes()]
                except (UserError, ImportError) as error:
                    self._complain(error)
        return self._scoring

    def _score(self, scoring: Scoring, episodes: list[str], questions: list[str]) -> None:
        try:
            found = scoring.score(episodes, questions)
        except (UserError, ImportError) as error:
            self._complain(error)
            if len(episodes) > 1:  # The others may be sound, or cached by a machine that has torch.
                for episode in episodes:
                    self._score(scoring, [episode], questions)
        else:
            for column, question in enumerate(questions):
                fresh = {score.episode: score for score in found[column :: len(questions)]}
                self.scores.setdefault(question, {}).update(fresh)
        for question in questions:
            self._tried.setdefault(question, set()).update(episodes)

    def _complain(self, error: Exception) -> None:
        reason = cure_for_import(error) if isinstance(error, ImportError) else error
        self.problem = f"{self.model} could not score every episode. {reason}"
