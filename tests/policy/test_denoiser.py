import numpy as np
import torch

from fpl_core.judgement import Judgement
from fpl_learn.training import Schedule, fit
from fpl_policy.conditioning import graded_questions
from fpl_policy.denoiser import Denoiser
from fpl_policy.flow import Pull


def test_a_speed_seen_only_on_one_side_carries_over_to_the_other():
    class Objective(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.denoiser = Denoiser(1, 2, (2, 2), 32)

        def forward(self, targets):
            actions = targets[:, 1] * (1 + targets[:, 0] / 2)
            chunks = torch.stack([actions, 0 * actions], dim=1)[:, None].repeat(1, 2, 1)
            return self.denoiser(torch.zeros(len(targets), 1), targets, chunks)

    def draw(rng):
        side = rng.choice([-1, 1], 64)
        return torch.tensor(np.c_[rng.uniform(-1, np.where(side > 0, -0.3, 1)), side], dtype=torch.float32)

    torch.manual_seed(0)
    objective = Objective()
    objective.denoiser.timed[0] = True
    fit(objective, draw, Schedule(steps=400, batch_size=64, learning_rate=5e-3), "")
    pull = Pull(torch.tensor(1.0), torch.zeros(2, 2), torch.zeros(2, 1))
    fast_right = objective.denoiser.sample(torch.zeros(1, 1), torch.ones(1, 2), np.zeros((1, 2, 2), np.float32), pull)

    assert fast_right[:, 0].min() > 1.15  # Nothing above 0.85 was shown on that side.


def test_an_axis_with_many_ties_is_a_choice():
    def answers(axis, *winners):
        return [Judgement(episode_a="x", episode_b="y", axis=axis, winner=each, annotator="s") for each in winners]

    judgements = answers("Speed", *"ababa", "tie", "skip", "skip") + answers("blue bowl", "a", "b", "tie", "tie")
    assert graded_questions(judgements) == {"speed"}
