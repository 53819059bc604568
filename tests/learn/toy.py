"""A small regression, and a program that fits it in several ways under torchrun."""

import sys
from pathlib import Path

import safetensors.torch
import torch

from fpl_learn.processes import is_main
from fpl_learn.training import Run, Schedule, fit

SCHEDULE = Schedule(steps=12, batch_size=8, accumulate=4, learning_rate=0.02, ema_decay=0.8)


class Toy(torch.nn.Module):
    def __init__(self, dropout=0.1, fail_after=None):
        super().__init__()
        torch.manual_seed(0)
        self.frozen = torch.nn.Linear(3, 6).requires_grad_(False)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(6, 6) for _ in range(2))
        self.dropout, self.head = torch.nn.Dropout(dropout), torch.nn.Linear(6, 1)
        self.batches_left = fail_after

    def forward(self, batch):
        if self.batches_left is not None:
            if not self.batches_left:
                raise InterruptedError
            self.batches_left -= 1
        hidden = self.frozen(batch)
        for layer in self.layers:
            hidden = hidden + self.dropout(layer(hidden).tanh())
        return (self.head(hidden)[:, 0] - batch.sum(dim=1)).square().mean()


def draw(rng):
    return torch.from_numpy(rng.normal(size=(8, 3))).float()


def fitted(schedule=SCHEDULE, toy=None, **how):
    toy = toy or Toy()
    losses = fit(toy, draw, schedule, "", Run(**how))
    return torch.nn.utils.parameters_to_vector(toy.parameters()).detach(), losses


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    results = {"ddp": fitted()[0], "fsdp": fitted(shard=True)[0]}
    try:
        fitted(toy=Toy(fail_after=11), shard=True, folder=folder / "run", save_every_s=0)
    except InterruptedError:
        torch.distributed.barrier()
        results["resumed fsdp"] = fitted(toy=Toy(fail_after=14), shard=True, folder=folder / "run")[0]
    if is_main():
        safetensors.torch.save_file(results, folder / "results.safetensors")
