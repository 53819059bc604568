"""What the choice of pairs and the weighting of people are worth to the reward model, with scripted judges."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from benchmarks.common import scratch_project
from benchmarks.fitting import fitted_scores
from fpl_annotation.information import Beliefs
from fpl_annotation.selection import PairChooser
from fpl_core.judgement import TURNED, Clip, Judgement, Winner
from fpl_core.project import Project
from fpl_reward.card import COMPACT
from fpl_reward.comparisons import Comparison, comparisons, project_comparisons
from fpl_reward.recipe import RewardRecipe, new_backbone
from fpl_sim.oracle import judge

NOISE = 0.1
RECIPE = RewardRecipe(COMPACT, inputs="state", steps=200)
"""Dozens of models are trained, so they read the arm's state and not the pictures."""
CHOSEN = (40, 80, 160)
"""The model is trained afresh at each of these numbers of pairs, and chooses the next ones."""
RANDOM = (80, 160, 320, 640)
CROWD_PAIRS = 200
ANSWERS: tuple[Winner, ...] = ("a", "b", "tie")


class Lab:
    """Simulated episodes, a judge and a learner. Accuracy is on all pairs of held-out episodes, without noise."""

    def __init__(self, project: Project) -> None:
        self.infos = {info.id: info for info in project.episodes.infos()}
        self.pool = [info for info in self.infos.values() if not info.held_out]
        self._test = comparisons(judge(combinations([info for info in self.infos.values() if info.held_out], 2)))
        self.questions = list(self._test[0].questions)
        reader = new_backbone(RECIPE, self.pool, self.questions)
        self._rows: dict[Clip, int] = {(name, None): row for row, name in enumerate(self.infos)}
        self._encoded = {clip: reader.encode(project.episodes.load_clip(clip)) for clip in self._rows}

    def ask(self, a: str, b: str, rng: np.random.Generator, annotator: str = "judge") -> list[Judgement]:
        """The oracle's answers, a tenth of them replaced by one of the two wrong ones."""
        answers = []
        for right in judge([(self.infos[a], self.infos[b])]):
            slip = rng.integers(1, 3) if rng.random() < NOISE else 0
            winner = ANSWERS[(ANSWERS.index(right.winner) + slip) % 3]
            answers.append(right.model_copy(update={"winner": winner, "annotator": annotator}))
        return answers

    def ask_chosen(self, chooser: PairChooser, rng: np.random.Generator, annotator: str = "judge") -> list[Judgement]:
        choice = chooser.choose(annotator)
        assert choice, "the pool holds far more pairs than are asked"
        chooser.judged(choice.a, choice.b, annotator)
        answers = self.ask(choice.a, choice.b, rng, annotator)
        for answer in answers:
            chooser.answered(answer)
        return answers

    def chooser(self, rng: np.random.Generator) -> PairChooser:
        chooser = PairChooser(rng)
        chooser.graph.add_episodes(self.pool)
        return chooser

    def learn(self, pairs: Sequence[Comparison], seed: int) -> Beliefs:
        recipe = replace(RECIPE, seed=seed)
        backbone = new_backbone(recipe, self.pool, self.questions)
        raw, uncertainty = fitted_scores(backbone, self._encoded, pairs, recipe.schedule())
        z = (raw - raw.mean(axis=0)) / raw.std(axis=0)
        return Beliefs(tuple(self.infos), tuple(self.questions), z, uncertainty)

    def accuracy(self, beliefs: Beliefs) -> float:
        """The mean over the axes, of pairs that have a winner."""
        a, b = np.array([(self._rows[pair.a], self._rows[pair.b]) for pair in self._test]).T
        leads = np.array([pair.targets for pair in self._test]) - 0.5
        return float(np.mean(((beliefs.z[a] - beliefs.z[b]) * leads > 0).sum(axis=0) / (leads != 0).sum(axis=0)))


def chosen_curve(lab: Lab, seed: int) -> list[float]:
    rng, accuracies = np.random.default_rng([seed, 1]), []
    chooser = lab.chooser(rng)
    judgements: list[Judgement] = []
    for count in np.diff(CHOSEN, prepend=0):
        judgements += [answer for _ in range(count) for answer in lab.ask_chosen(chooser, rng)]
        beliefs = lab.learn(comparisons(judgements), seed)
        chooser.believe(beliefs)
        accuracies.append(lab.accuracy(beliefs))
    return accuracies


def random_curve(lab: Lab, seed: int) -> list[float]:
    rng, pairs = np.random.default_rng([seed, 2]), list(combinations(lab.pool, 2))
    drawn = (pairs[index] for index in rng.choice(len(pairs), RANDOM[-1], replace=False))
    answered = comparisons(answer for a, b in drawn for answer in lab.ask(a.id, b.id, rng))
    return [lab.accuracy(lab.learn(answered[:count], seed)) for count in RANDOM]


def label_saving(lab: Lab, seeds: Sequence[int]) -> dict[str, Any]:
    """Where the mean curve of random pairs first reaches the mean accuracy of the last chosen ones.

    Errors fall as a power of the pairs, so the curve is interpolated in logarithms. It is never extrapolated.
    """
    chosen, random = (np.mean([curve(lab, seed) for seed in seeds], axis=0) for curve in (chosen_curve, random_curve))
    needed = np.exp(np.interp(-np.log(1 - chosen[-1]), -np.log(1 - np.maximum.accumulate(random)), np.log(RANDOM)))
    return {
        "label_saving": float(needed / CHOSEN[-1]),
        "accuracy_chosen": dict(zip(map(str, CHOSEN), chosen.tolist(), strict=True)),
        "accuracy_random": dict(zip(map(str, RANDOM), random.tolist(), strict=True)),
    }


def crowd_accuracies(lab: Lab, seed: int) -> dict[str, float]:
    """Four judges take turns on the pairs that the app offers. Then the fourth one's answers are spoiled."""
    rng = np.random.default_rng([seed, 3])
    chooser = lab.chooser(rng)
    honest = [answer for turn in range(CROWD_PAIRS) for answer in lab.ask_chosen(chooser, rng, f"judge {turn % 4}")]
    habits: dict[str, Callable[[Winner], Winner]] = {
        "honest": lambda winner: winner,
        "random": lambda _: ANSWERS[rng.integers(3)],
        "reversed": lambda winner: TURNED[winner],
    }
    found = {}
    for name, habit in habits.items():
        said = [j.model_copy(update={"winner": habit(j.winner)}) if j.annotator == "judge 3" else j for j in honest]
        with scratch_project() as project:
            project.judgements.add(said)
            found[name] = lab.accuracy(lab.learn(project_comparisons(project), seed))
        if name != "honest":
            found[f"{name}_unweighted"] = lab.accuracy(lab.learn(comparisons(said), seed))
    return found


def bad_annotator(lab: Lab, seeds: Iterable[int]) -> dict[str, Any]:
    runs = [crowd_accuracies(lab, seed) for seed in seeds]
    mean = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
    return {"bad_annotator_drop": mean["honest"] - min(mean["random"], mean["reversed"]), "accuracy_crowd": mean}
