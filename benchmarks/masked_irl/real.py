"""1,186 hand-guided demonstrations on a real Franka, by the MIT CLEAR Lab (Hwang et al., ICRA 2026)."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import PUBLIC_PREFERENCES
from benchmarks.masked_irl.learners import Learner, train
from benchmarks.masked_irl.truth import LAYOUT, PUBLISHED_CUP, Exam, scaled_features
from fpl_reward.demonstration.clarifying import clarified, differences
from fpl_reward.demonstration.config import Method
from fpl_reward.demonstration.learning import Examples
from fpl_reward.demonstration.masks import keyword_mask
from fpl_reward.demonstration.wording import Sentence, sentences, spelled

DATA = PUBLIC_PREFERENCES / "franka_demos"
USUAL, ALL = 10, 24
"""Demonstrations per preference."""


class Recordings:
    def __init__(self, folder: Path) -> None:
        data, preferences = dict(np.load(folder / "demos.npz")), json.loads((folder / "preferences.json").read_text())
        self.paths, self._is_test = data["joint_position"].astype(float), data["is_test"]
        self._places = {name: data[f"{name}_position"][:, None] for name in LAYOUT.points}
        self._places["table"] = np.zeros((len(self.paths), 1, 1))
        self._theta = data["theta"]
        self.seen, self.unseen = (
            {
                key: np.array([each[key] for each in preferences if (each["split"] == "train") == side])
                for key in preferences[0]
            }
            for side in (True, False)
        )
        states, tested = LAYOUT.states(self.paths, self._places), np.flatnonzero(self._is_test)
        scenes = np.unique(data["scene"], axis=0, return_inverse=True)[1].ravel()[tested]
        scaled = scaled_features(states[tested], states[~self._is_test])
        self.exam = Exam(states[tested], scaled, scenes, np.searchsorted(tested, data["test_pairs"]))

    def rows(self, count: int, seed: int) -> list[np.ndarray]:
        """For each training preference, some of its demonstrations outside the test split."""
        rng = np.random.default_rng(seed)
        own = ((self._theta == theta).all(axis=1) & ~self._is_test for theta in self.seen["theta"])
        return [rng.permutation(np.flatnonzero(each))[:count] for each in own]

    def places(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: place[rows] for name, place in self._places.items()}

    def examples(self, rows: Sequence[np.ndarray], seed: int) -> Examples:
        taken, instructions = np.concatenate(rows), np.arange(len(rows)).repeat([*map(len, rows)])
        return Examples.of(LAYOUT, self.paths[taken], self.places(taken), instructions, seed)


def _figures(data: Recordings, learner: Learner, seed: int) -> dict[str, float]:
    exam, thetas, costs_of = data.exam, data.seen["theta"], partial(learner.costs, data.seen["instruction"])
    costs, new = costs_of(exam.states), learner.costs(data.unseen["instruction"], exam.states)
    return {
        "win_rate": exam.win_rate(costs, thetas),
        "regret": exam.regret(costs, thetas),
        "variance": exam.variance(costs_of, thetas, np.random.default_rng(seed)),
        "published_sign_win_rate": exam.win_rate(costs, thetas * PUBLISHED_CUP),
        "published_sign_regret": exam.regret(costs, thetas * PUBLISHED_CUP),
        "unseen_win_rate": exam.win_rate(new, data.unseen["theta"]),
        "unseen_regret": exam.regret(new, data.unseen["theta"]),
    }


def measure(data: Recordings, local_masks: np.ndarray, seed: int) -> dict[str, Any]:
    texts, true, stored = (data.seen[key] for key in ("instruction", "oracle_mask", "llm_mask"))
    usual, every = (data.examples(data.rows(count, seed), seed) for count in (USUAL, ALL))
    runs: dict[str, tuple[Method, np.ndarray, Examples]] = {
        "lc-rl": ("lc-rl", true, usual),
        "explicit": ("explicit", true, usual),
        "masked": ("masked", true, usual),
        "explicit_stored_model_masks": ("explicit", stored, usual),
        "masked_stored_model_masks": ("masked", stored, usual),
        "masked_local_model_masks": ("masked", local_masks, usual),
        "masked_keyword_masks": ("masked", _keyword_masks(texts), usual),
        "lc-rl_all_demonstrations": ("lc-rl", true, every),
        "masked_all_demonstrations": ("masked", true, every),
    }
    figures = {
        name: _figures(data, train(method, texts, masks, examples, seed), seed)
        for name, (method, masks, examples) in runs.items()
    }
    clarity = _clarity(data, usual, seed)
    return {
        "real_win_rate": figures["masked"]["win_rate"],
        "real_regret_ratio": figures["masked"]["regret"] / figures["lc-rl"]["regret"],
        "clarified_lead": clarity["clarified_win_rate"] - clarity["vague_win_rate"],
        "real": figures,
        "clarifying": clarity,
    }


def _keyword_masks(texts: Iterable[str]) -> np.ndarray:
    """A sentence that leaves out its object keeps them all."""
    anything = " ".join(LAYOUT.objects)
    named = (". ".join(anything if each.subject == "" else str(each) for each in sentences(text)) for text in texts)
    return np.array([np.isin(LAYOUT.names, keyword_mask(text, LAYOUT)) for text in named])


def _made_vague(text: str, rng: np.random.Generator) -> str:
    """One sentence about an object loses the object or, as often, the relation."""
    parts = sentences(text)
    if about := [place for place, sentence in enumerate(parts) if sentence.subject in LAYOUT.objects]:
        chosen = parts[place := rng.choice(about)]
        without_object = sentences("stay away" if chosen.sign > 0 else "stay close")[0]
        parts[place] = without_object if rng.random() < 0.5 else Sentence(f"the {chosen.subject}", 1)
    return spelled(parts)


def _clarity(data: Recordings, examples: Examples, seed: int) -> dict[str, float]:
    """Each model is trained and asked in the words that it was given, so a wrong clarification counts against it."""
    rng, meant = np.random.default_rng(seed), np.array([spelled(sentences(text)) for text in data.seen["instruction"]])
    vague = np.array([_made_vague(text, rng) for text in meant])
    found = (differences(LAYOUT, data.paths[rows], data.places(rows)) for rows in data.rows(USUAL, seed))
    clear = np.array([clarified(text, LAYOUT, each) for text, each in zip(vague, found, strict=True)])
    changed = vague != meant
    figures = {"right": float((clear == meant)[changed].mean())}
    for name, texts in {"vague": vague, "clarified": clear}.items():
        costs = train("masked", texts, _keyword_masks(texts), examples, seed).costs(texts[changed], data.exam.states)
        figures[f"{name}_win_rate"] = data.exam.win_rate(costs, data.seen["theta"][changed])
    return figures
