"""The data recipe's ablation: what clipping and relabelling each add, on failures that really happened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from benchmarks.progress.episodes import balanced, successes, true_level
from fpl_core.grades import LEVELS, Grade
from fpl_core.project import Project
from fpl_learn.sentences import SENTENCE_WIDTH, embed_sentence
from fpl_learn.training import Schedule, fit
from fpl_reward.progress.arm_labels import ArmLabeller
from fpl_reward.progress.errors import ErrorReport
from fpl_reward.progress.examples import Example, make_examples
from fpl_reward.progress.loading import load_progress
from fpl_reward.progress.train import ProgressRecipe, train_progress
from fpl_sim.world import World

SUCCESSES, PER_LEVEL = 180, 48
VARIANTS = {
    "successes_only": (False, False),
    "clipping": (True, False),
    "relabelling": (False, True),
    "both": (True, True),
}


class TextOnly(torch.nn.Module):
    """Sees the instruction and nothing else."""

    def __init__(self, tasks: Sequence[str]) -> None:
        super().__init__()
        self.words = {task: embed_sentence(task) for task in set(tasks)}
        self.layer = torch.nn.Linear(SENTENCE_WIDTH, len(LEVELS))

    def logits(self, tasks: Sequence[str]) -> torch.Tensor:
        return self.layer(torch.stack([self.words[task] for task in tasks]).to(self.layer.weight))

    def forward(self, batch: Sequence[Example]) -> torch.Tensor:
        logits = self.logits([example.task for example in batch])
        return torch.nn.functional.cross_entropy(logits, torch.tensor([e.level - 1 for e in batch]).to(logits.device))


def _text_only_levels(examples: Sequence[Example], tasks: Sequence[str], seed: int) -> list[int]:
    """It draws each level equally often, as the others do."""
    torch.manual_seed(seed)
    model, levels = TextOnly([example.task for example in examples]), np.array([e.level for e in examples])
    shares = 1 / np.bincount(levels)[levels] / len(set(levels))
    schedule = Schedule(steps=300, batch_size=64, learning_rate=3e-2, seed=seed)
    fit(model, lambda rng: [examples[n] for n in rng.choice(len(examples), 64, p=shares)], schedule, "Text only")
    return [Grade(tuple(row)).level for row in model.logits(tasks).softmax(dim=1).tolist()]


def recipe_figures(project: Project, seed: int) -> dict[str, Any]:
    """It leaves each variant's model in the project, under the variant's name."""
    world = World(project.robot("sim"))
    learned = list(successes(world, seed, SUCCESSES))
    for episode in learned:
        project.episodes.add(episode)
    made = make_examples(project, project.episodes.infos(), ArmLabeller(learned), ArmLabeller.cuts, seed)
    sources, tested = zip(*balanced(world, seed, PER_LEVEL), strict=True)
    tasks, levels = [episode.info.task for episode in tested], {}
    for name, (clipped, relabelled) in VARIANTS.items():
        recipe = ProgressRecipe("compact", name, clipped=clipped, relabelled=relabelled, hold_out=False, seed=seed)
        config = train_progress(project, recipe).backbone
        assert config.kind == "progress"
        model = load_progress(config, project.models.folder / name)
        levels[name] = [grade.level for grade in model.grades(list(map(model.encode, tested)), tasks)]
    levels |= {"always_3": [3] * len(tested), "text_only": _text_only_levels(made.examples, tasks, seed)}
    reports = {name: ErrorReport.of(sources, list(map(true_level, tested)), given) for name, given in levels.items()}
    shown = {"mae", "false_success_rate"}
    return {
        name: report.pooled.model_dump(include=shown)
        | {source: errors.model_dump(include=shown, exclude_none=True) for source, errors in report.sources.items()}
        for name, report in reports.items()
    }
