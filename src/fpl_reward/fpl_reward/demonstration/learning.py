"""Maximum-entropy inverse reinforcement learning with the masking loss (Hwang et al., ICRA 2026)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fpl_learn.training import Schedule, fit
from fpl_reward.demonstration.config import DemonstrationConfig
from fpl_reward.demonstration.network import CostNetwork
from fpl_reward.demonstration.paths import rivals
from fpl_reward.demonstration.state import Layout, Whereabouts

RIVALS, RIVALS_PER_STEP = 32, 4
DISTURBED = 2
"""The masking loss disturbs the demonstration and one rival: a plan must ignore the masked entries as well."""
MASK_WEIGHT = 1.0
Batch = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, slots=True)
class Examples:
    states: np.ndarray
    """(demonstrations, paths, waypoints, entries): each demonstration, then its rivals in the same scene."""
    instructions: np.ndarray
    """For each demonstration, a row of the config's questions."""

    @classmethod
    def of(
        cls, layout: Layout, paths: np.ndarray, places: Whereabouts, instructions: np.ndarray, seed: int
    ) -> "Examples":
        """From demonstrated paths, with each object's place as (demonstrations, waypoints or 1, 3 or 1)."""
        others = rivals(paths, instructions, RIVALS, np.random.default_rng(seed))
        around = {name: np.asarray(place)[:, None] for name, place in places.items()}
        return cls(layout.states(np.concatenate([paths[:, None], others], axis=1), around), instructions)


def entropy_loss(costs: Tensor) -> Tensor:
    """Each row is normalised alone: a demonstration, then its rivals under its instruction and in its scene."""
    return (costs[:, 0] + (-costs).logsumexp(dim=1)).mean()


class Objective(torch.nn.Module):
    signs: Tensor
    masks: Tensor

    def __init__(self, network: CostNetwork, config: DemonstrationConfig) -> None:
        super().__init__()
        self.network, self._masked = network, config.method == "masked"
        self.register_buffer("signs", torch.from_numpy(config.signs(config.questions)))
        self.register_buffer("masks", torch.from_numpy(config.kept(config.questions)))

    def forward(self, batch: Batch) -> Tensor:
        states, rows = (torch.from_numpy(each).to(self.signs.device) for each in batch)
        signs, masks = self.signs[rows], self.masks[rows]
        if not self._masked:
            return entropy_loss(self.network(states, signs, masks))
        # One draw for a whole path, since noise that is new at each step averages out of its cost.
        noise = torch.randn_like(states[:, :DISTURBED, :1]) * self.network.spread * ~masks[:, None, None]
        both = self.network(torch.cat([states, states[:, :DISTURBED] + noise], dim=1), signs, masks)
        costs, disturbed = both[:, :-DISTURBED], both[:, -DISTURBED:]
        return entropy_loss(costs) + MASK_WEIGHT * (costs[:, :DISTURBED] - disturbed).abs().mean()


def schedule_for(demonstrations: int) -> Schedule:
    """The fewer demonstrations there are, the more the weights decay: a handful is easily learned by heart."""
    decay = min(12.0, 30 / demonstrations**0.5)
    return Schedule(steps=600, batch_size=32, learning_rate=8e-3, weight_decay=decay, bf16=False)


def new_network(config: DemonstrationConfig) -> CostNetwork:
    return CostNetwork(config.layout, len(config.preferences), config.method == "explicit")


def learn_cost(config: DemonstrationConfig, examples: Examples, schedule: Schedule) -> CostNetwork:
    torch.manual_seed(schedule.seed)
    network = new_network(config)
    network.adapt(torch.from_numpy(examples.states))
    count, paths = examples.states.shape[:2]

    def draw(rng: np.random.Generator) -> Batch:
        rows = rng.integers(count, size=schedule.batch_size)
        order = rng.random((len(rows), paths))
        order[:, 0] = -1
        return examples.states[rows[:, None], order.argsort()[:, : 1 + RIVALS_PER_STEP]], examples.instructions[rows]

    fit(Objective(network, config), draw, schedule, "Learning from demonstrations")
    return network.requires_grad_(False).cpu()


def path_costs(network: CostNetwork, config: DemonstrationConfig, states: np.ndarray, texts: list[str]) -> np.ndarray:
    """(instructions, paths) for states (paths, steps, entries), or for each instruction its own such states."""
    signs, masks = torch.from_numpy(config.signs(texts)), torch.from_numpy(config.kept(texts))
    each = torch.from_numpy(states).expand(len(texts), *states.shape[-3:])
    return torch.cat([network(*(part[None] for part in row)) for row in zip(each, signs, masks, strict=True)]).numpy()
