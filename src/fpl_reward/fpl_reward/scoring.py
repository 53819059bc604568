"""Scoring a project's episodes with a stored model. Torch loads only when something is not cached."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from fpl_core.axes import Axis, AxisScale, AxisScore, Trace
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_core.interfaces import Scorer
from fpl_core.judgement import Judgement
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_reward.accuracy import accuracy_per_question
from fpl_reward.card import Accuracy, RewardCard
from fpl_reward.comparisons import clips_of, comparisons
from fpl_reward.score_cache import Key, ScoreCache

MAX_AXES = 64
EPISODES_AT_ONCE = 16


class Scoring:
    def __init__(self, project: Project, model: str | None = None) -> None:
        self._project = project
        self.card = project.models.card(RewardCard, project.models.find("reward", model))
        self._cache = ScoreCache(project.cache / f"scores-1-{self.card.sha256[:16]}.sqlite")
        self._scales = {axis.question: axis.scale for axis in self.card.axes}
        self._scorer: Scorer | None = None
        self._loading = threading.Lock()

    @property
    def scorer(self) -> Scorer:
        with self._loading:
            if self._scorer is None:
                from fpl_reward.loading import load_backbone

                self._scorer = load_backbone(self.card, self._project.models.folder / self.card.name)
            return self._scorer

    def warm_up(self) -> None:
        """Load the model now, not at the first score."""
        _ = self.scorer

    def axes(self, wordings: Sequence[str] = ()) -> list[Axis]:
        """The axes that slugs or any other words name; with none, those that the model was trained on."""
        if len(wordings) > MAX_AXES:
            raise UserError(f"{len(wordings)} axes are more than the limit of {MAX_AXES} in one request.")
        trained = {axis.slug: axis for axis in self.card.axes}
        return [trained.get(wording) or Axis.from_wording(wording) for wording in wordings] or [*self.card.axes]

    def score(self, episodes: Sequence[str | Episode], wordings: Sequence[str] = ()) -> list[AxisScore]:
        """Each episode on each axis. A string is an episode's id, or else a recording's path."""
        axes = self.axes(wordings)
        questions = [axis.question for axis in axes]
        stored = [episode for episode in episodes if isinstance(episode, str) and episode in self._project.episodes]
        traces = self._stored_traces(stored, questions)
        scores = []
        for episode in episodes:
            name = episode if isinstance(episode, str) else episode.info.id
            if isinstance(episode, str) and (episode, questions[0]) in traces:
                row = [traces[name, question] for question in questions]
            else:
                whole = self._read(episode) if isinstance(episode, str) else episode
                row = self.scorer.traces([whole], questions)[0]
            for axis, trace in zip(axes, row, strict=True):
                scores.append(AxisScore(name, axis.slug, self.card.name, self._scale(axis).z(trace.total), trace))
        return scores

    def readable(self) -> list[str]:
        """The project's episodes that have something for this model to look at."""
        return [info.id for info in self._project.episodes.infos() if self.card.backbone.can_read(info)]

    def unseen(self, judgements: Iterable[Judgement]) -> list[Judgement]:
        """Those between episodes that this model never trained on."""
        learned = set(self.card.trained_on)
        fresh = {info.id for info in self._project.episodes.infos() if info.recording not in learned}
        return [judgement for judgement in judgements if {judgement.episode_a, judgement.episode_b} <= fresh]

    def accuracy(self, judgements: Iterable[Judgement]) -> dict[str, Accuracy]:
        """Agreement with `judgements` on each trained axis, by slug."""
        pairs, questions = comparisons(judgements), [axis.question for axis in self.card.axes]
        clips = clips_of(pairs)
        whole = self._stored_traces([episode for episode, span in clips if span is None], questions)
        traces = {
            clip: self.scorer.traces([self._project.episodes.load_clip(clip)], questions)[0]
            if clip[1]
            else [whole[clip[0], question] for question in questions]
            for clip in clips
        }
        found = accuracy_per_question(pairs, questions, traces)
        return {axis.slug: found[axis.question] for axis in self.card.axes if axis.question in found}

    def _read(self, path: str) -> Episode:
        from fpl_core.readers.recording import find_episode

        return find_episode(self._project, path)

    def _scale(self, axis: Axis) -> AxisScale:
        """New words are standardised over the same episodes as the trained axes were."""
        if axis.question not in self._scales:
            episodes = [episode for episode in self.card.episodes if episode in self._project.episodes]
            if not episodes:
                raise UserError(f'A z-score for "{axis.question}" needs the episodes that the model was trained on.')
            traces = self._stored_traces(episodes, [axis.question])
            self._scales[axis.question] = AxisScale.of(np.array([trace.total for trace in traces.values()]))
        return self._scales[axis.question]

    def _stored_traces(self, episodes: Sequence[str], questions: Sequence[str]) -> dict[Key, Trace]:
        traces = self._cache.get([(episode, question) for episode in episodes for question in questions])
        lacking = defaultdict(list)
        for episode in dict.fromkeys(episodes):
            if missing := tuple(dict.fromkeys(q for q in questions if (episode, q) not in traces)):
                lacking[missing].append(episode)
        batches = [
            (missing, ids[start : start + EPISODES_AT_ONCE])
            for missing, ids in lacking.items()
            for start in range(0, len(ids), EPISODES_AT_ONCE)
        ]
        for missing, ids in track(batches, "Scoring") if len(batches) > 1 else batches:
            rows = self.scorer.traces([self._project.episodes.load(episode) for episode in ids], missing)
            fresh = {
                (episode, question): trace
                for episode, row in zip(ids, rows, strict=True)
                for question, trace in zip(missing, row, strict=True)
            }
            self._cache.put(fresh)
            traces |= fresh
        return traces
