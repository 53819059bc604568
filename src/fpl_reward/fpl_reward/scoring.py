"""Scoring a project's episodes with a stored model. Torch loads only when something is not cached."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fpl_core.axes import Axis, AxisScale, AxisScore, Trace
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_core.grades import INSTRUCTION_MARK, SCALE, is_about_progress
from fpl_core.judgement import Clip, Judgement
from fpl_core.project import Project
from fpl_core.store.rewards import find_reward
from fpl_learn.processes import from_all, is_main
from fpl_reward.accuracy import accuracy_of, outcomes
from fpl_reward.card import Accuracy, RewardCard
from fpl_reward.comparisons import clips_of, comparisons
from fpl_reward.score_cache import Key, ScoreCache

if TYPE_CHECKING:
    from fpl_reward.backbone import RewardModel
    from fpl_reward.features import FeatureCache

MAX_AXES = 64
TRACES_PER_WRITE = 128


def check_axis_count(wordings: Sequence[str]) -> None:
    if len(wordings) > MAX_AXES:
        raise UserError(f"{len(wordings)} axes are more than the limit of {MAX_AXES} in one request.")


class Scoring:
    def __init__(self, project: Project, model: str | None = None, together: bool = False) -> None:
        """With `together`, all of torchrun's processes make the same calls, and share the work."""
        self._project, self._together = project, together
        self.card = project.models.card(RewardCard, find_reward(project.models, model))
        self._cache = ScoreCache.of(project, self.card)
        self._scales = {axis.question: axis.scale for axis in self.card.axes}
        self._loaded: tuple[RewardModel, FeatureCache] | None = None
        self._loading = threading.Lock()

    def _load(self) -> tuple["RewardModel", "FeatureCache"]:
        with self._loading:
            if self._loaded is None:
                from fpl_reward.features import FeatureCache
                from fpl_reward.loading import load_backbone

                backbone = load_backbone(self.card, self._project.models.folder / self.card.name)
                self._loaded = backbone, FeatureCache(self._project, backbone)
            return self._loaded

    @property
    def scorer(self) -> "RewardModel":
        return self._load()[0]

    def warm_up(self) -> None:
        """Load the model now, not at the first score."""
        self._load()

    def axes(self, wordings: Sequence[str] = ()) -> list[Axis]:
        """The axes that slugs or any other words name; with none, those that the model was trained on."""
        check_axis_count(wordings)
        trained = {axis.slug: axis for axis in self.card.axes}
        return [trained.get(wording) or Axis.from_wording(wording) for wording in wordings] or [*self.card.axes]

    def score(self, episodes: Sequence[str | Episode], wordings: Sequence[str] = ()) -> list[AxisScore]:
        """Each episode on each axis. A string is an episode's id, or else a recording's path."""
        axes = self.axes(wordings)
        meanings = self._meanings(axes)
        questions = [question for question, _ in meanings]
        stored = [episode for episode in episodes if isinstance(episode, str) and episode in self._project.episodes]
        traces = self._stored_traces(stored, questions)
        self._measure_scales(questions)
        scores = []
        for episode in episodes:
            name = episode if isinstance(episode, str) else episode.info.id
            if isinstance(episode, str) and (episode, questions[0]) in traces:
                row = [traces[name, question] for question in questions]
            else:
                whole = self._read(episode) if isinstance(episode, str) else episode
                row = self.scorer.traces([whole], questions)[0]
            for axis, (question, is_reversed), trace in zip(axes, meanings, row, strict=True):
                z = self._scales[question].z(trace.total)
                if is_reversed:
                    z, trace = -z, replace(trace, values=-trace.values)
                scores.append(AxisScore(name, axis.slug, self.card.name, z, trace, trace.uncertainty))
        return scores

    def readable(self) -> list[str]:
        """The project's episodes that have something for this model to look at."""
        return [info.id for info in self._project.episodes.infos() if self.card.backbone.can_score(info)]

    def unseen(self, judgements: Iterable[Judgement]) -> list[Judgement]:
        """Those between episodes that this model can read and never trained on."""
        learned, can_read = set(self.card.trained_on), self.card.backbone.can_score
        fresh = {info.id for info in self._project.episodes.infos() if info.recording not in learned and can_read(info)}
        return [judgement for judgement in judgements if {judgement.episode_a, judgement.episode_b} <= fresh]

    def clip_traces(self, clips: Sequence[Clip]) -> dict[Clip, list[Trace]]:
        """On each trained axis."""
        questions = [axis.question for axis in self.card.axes]
        whole = self._stored_traces([episode for episode, span in clips if span is None], questions)
        parts = [clip for clip in clips if clip[1]]
        traces = dict(zip(parts, self._sweep(parts, questions), strict=True)) if parts else {}
        return traces | {clip: [whole[clip[0], question] for question in questions] for clip in clips if not clip[1]}

    def accuracy(self, judgements: Iterable[Judgement]) -> dict[str, Accuracy]:
        """Agreement with `judgements` on each trained axis, by slug."""
        pairs = comparisons(judgements)
        tested = outcomes(pairs, [axis.question for axis in self.card.axes], self.clip_traces(clips_of(pairs)))
        return {axis.slug: found for axis in self.card.axes if (found := accuracy_of(tested[axis.question]))}

    def _read(self, path: str) -> Episode:
        from fpl_core.readers.recording import find_episode

        return find_episode(self._project, path)

    def _meanings(self, axes: Sequence[Axis]) -> list[tuple[str, bool]]:
        """What to ask the model, and whether to negate its answer. Annotators may have merged words into an axis."""
        trained = {axis.question for axis in self.card.axes}
        meanings = [(axis.question, False) for axis in axes]
        if any(axis.question not in trained for axis in axes):
            vocabulary = self._project.judgements.vocabulary()
            for number, axis in enumerate(axes):
                if axis.question not in trained and (meant := vocabulary.resolve(axis.question))[0] in trained:
                    meanings[number] = meant
        for question, _ in meanings:
            if self.card.kind == "progress" and not is_about_progress(Axis.from_wording(question)):
                raise UserError(
                    f'{self.card.name} grades task completion and cannot score "{question}". '
                    'Use a preference model, or give an instruction as "task: WORDS".'
                )
            if self.card.kind != "progress" and question not in trained and question.startswith(INSTRUCTION_MARK):
                raise UserError(
                    f'"{question}" needs a progress model, and {self.card.name} is none. See `fpl progress`.'
                )
        return meanings

    def _measure_scales(self, questions: Sequence[str]) -> None:
        """New words are standardised over the same episodes as the trained axes were."""
        if self.card.kind == "progress":
            self._scales |= dict.fromkeys(questions, SCALE)
        if new := [question for question in questions if question not in self._scales]:
            episodes = [episode for episode in self.card.episodes if episode in self._project.episodes]
            if not episodes:
                raise UserError(f'A z-score for "{new[0]}" needs the episodes that the model was trained on.')
            traces = self._stored_traces(episodes, new)
            for question in new:
                self._scales[question] = AxisScale.of(np.array([traces[each, question].total for each in episodes]))

    def _sweep(self, clips: Sequence[Clip], questions: Sequence[str]) -> Iterator[list[Trace]]:
        from fpl_reward.sweeps import sweep

        backbone, features = self._load()
        return sweep(backbone, features.encoded, clips, questions, self._together)

    def _stored_traces(self, episodes: Sequence[str], questions: Sequence[str]) -> dict[Key, Trace]:
        keys = list(dict.fromkeys((episode, question) for episode in episodes for question in questions))
        traces = self._cache.get(keys)
        absent = [number for number, key in enumerate(keys) if key not in traces]
        if self._together:  # Hosts may have different caches.
            absent = sorted(set().union(*from_all(absent)))
        missing, lacking = defaultdict(list), defaultdict(list)
        for episode, question in (keys[number] for number in absent):
            missing[episode].append(question)
        for episode, asked in missing.items():
            lacking[tuple(asked)].append(episode)
        for group, ids in lacking.items():
            fresh: dict[Key, Trace] = {}
            for episode, row in zip(ids, self._sweep([(episode, None) for episode in ids], group), strict=True):
                fresh |= {(episode, question): trace for question, trace in zip(group, row, strict=True)}
                if len(fresh) >= TRACES_PER_WRITE or episode == ids[-1]:
                    if is_main() or not self._together:
                        self._cache.put(fresh)
                    traces |= fresh
                    fresh = {}
        return traces
