"""Scores of each kind's newest reward model, worked out in the background so that no request waits for them."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from fpl_annotation.information import Beliefs
from fpl_core.axes import Axis, AxisScore
from fpl_core.errors import UserError, reason_for
from fpl_core.grades import COMPLETION, Grade, grade_of
from fpl_core.project import Project
from fpl_core.store.rewards import RewardSummary, meant_for, newest_of_each_kind, summary_of

EPISODES_AT_ONCE = 16
MAX_EXTRA_AXES = 16


class Scoring(Protocol):
    def axes(self, wordings: Sequence[str] = ()) -> list[Axis]: ...

    def readable(self) -> list[str]: ...

    def score(self, episodes: Sequence[str], wordings: Sequence[str] = ()) -> list[AxisScore]: ...


OpenScoring = Callable[[Project, str], Scoring]


class _Sheet:
    """One model's scores."""

    def __init__(self, project: Project, open_scoring: OpenScoring, card: RewardSummary) -> None:
        self.card = card
        self._scoring: Scoring | None = None
        self._tried: dict[str, set[str]] = {}
        self._extra: list[str] = []
        self._readable: set[str] = set()
        self._listed = -1
        self.scores: dict[str, dict[str, AxisScore]] = {}
        """By question, then by episode."""
        self.trained: list[str] = []
        self.problem: str | None = None
        try:
            self._scoring = open_scoring(project, card.name)
            self.trained = [axis.question for axis in self._scoring.axes()]
        except (UserError, ImportError) as error:
            self._complain(error)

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
        if scoring := self._scoring:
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
        reason = reason_for(error)
        self.problem = f"{self.card.name} could not score every episode. {reason}"


class ScoreBoard:
    """One thread calls `catch_up`, and any may read. An axis is shown by the model that `fpl score` would use."""

    def __init__(self, project: Project, open_scoring: OpenScoring | None, model: str | None = None) -> None:
        self._project, self._open, self._fixed = project, open_scoring, model
        self._sheets: list[_Sheet] = []

    @property
    def model(self) -> str | None:
        return " and ".join(sheet.card.name for sheet in self._sheets) or None

    @property
    def trained(self) -> list[str]:
        return list(dict.fromkeys(question for sheet in self._sheets for question in sheet.trained))

    @property
    def problem(self) -> str | None:
        return next((sheet.problem for sheet in self._sheets if sheet.problem), None)

    @property
    def scores(self) -> dict[str, dict[str, AxisScore]]:
        """By question, then by episode."""
        rows = [(sheet, *row) for sheet in self._sheets for row in [*sheet.scores.items()]]
        return {question: row for sheet, question, row in rows if sheet is self._sheet_for(question)}

    def want(self, question: str) -> bool:
        """Have every episode scored on these words, if a model can. Says whether scores are still to come."""
        if sheet := self._sheet_for(question):
            sheet.want(question)
        return bool(sheet and sheet.is_pending(question))

    def catch_up(self, episodes: Collection[str], leaving: threading.Event) -> bool:
        if not self._open:
            return False
        models, known = self._project.models, {sheet.card.name: sheet for sheet in self._sheets}
        cards = [summary_of(models, self._fixed)] if self._fixed else newest_of_each_kind(models)
        self._sheets = [known.get(card.name) or _Sheet(self._project, self._open, card) for card in cards]
        return sum(sheet.catch_up(episodes, leaving) for sheet in self._sheets) > 0

    def beliefs(self) -> Beliefs | None:
        """Those of the preference model, which is what answers teach."""
        return next((sheet.beliefs() for sheet in self._sheets if sheet.card.kind == "preference"), None)

    def grades(self) -> dict[str, Grade]:
        scores = (score for sheet in self._sheets for score in sheet.scores.get(COMPLETION.question, {}).values())
        return {score.episode: grade for score in scores if (grade := grade_of(score.trace))}

    def _sheet_for(self, question: str) -> _Sheet | None:
        sheets = self._sheets
        card = meant_for([sheet.card for sheet in sheets], question)
        return next((sheet for sheet in sheets if sheet.card is card), None)
