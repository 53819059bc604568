"""Handing a project's judgements to forward-backward training."""

from fpl_core.axes import Axis
from fpl_core.project import Project
from fpl_policy.fb.train import Answer
from fpl_reward.comparisons import project_comparisons


def project_answers(project: Project) -> list[Answer]:
    """Everyone's judgements, weighted by their reliability."""
    return [
        Answer(pair.a, pair.b, Axis.from_wording(question), target, weight)
        for pair in project_comparisons(project)
        for question, target, weight in zip(pair.questions, pair.targets, pair.weights, strict=True)
    ]
