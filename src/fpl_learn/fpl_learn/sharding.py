"""FSDP: each process holds a slice of the trained weights, of their gradients and of the optimiser's state."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn


def whole(tensor: Any) -> torch.Tensor:
    """All of a tensor that may be sharded. Every process must call this."""
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def placed_like(tensor: torch.Tensor, like: Any) -> torch.Tensor:
    """The inverse of `whole`."""
    if not hasattr(like, "device_mesh"):
        return tensor.to(like.device)
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor, like.device_mesh, like.placements, src_data_rank=None)


def _blocks(objective: Any) -> list[nn.Module]:
    """What is gathered as one unit: `objective.blocks()`, or else the members of its lists of modules.

    Every process must call each block equally often in a step.
    """
    if hasattr(objective, "blocks"):
        return list(objective.blocks())
    listed = [block for module in objective.modules() if isinstance(module, nn.ModuleList) for block in module]
    return [block for block in reversed(listed) if any(weight.requires_grad for weight in block.parameters())]


@contextmanager
def sharded(objective: nn.Module) -> Iterator[nn.Module]:
    """Afterwards `objective` is a plain module again, with whole weights, which one process can use alone."""
    from torch.distributed.fsdp import fully_shard

    plain = [
        (module, type(module), {key: v.copy() if isinstance(v, dict) else v for key, v in vars(module).items()})
        for module in objective.modules()
    ]
    trained = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
    frozen = {weight for weight in objective.parameters() if not weight.requires_grad}
    for block in [*_blocks(objective), objective]:
        fully_shard(block, ignored_params=frozen)
    for weight in trained.values():
        weight.data = weight.new_empty(0)
    yield objective
    for name, weight in trained.items():
        weight.data = whole(objective.get_parameter(name).detach())
    for module, kind, attributes in plain:
        module.__class__, module.__dict__ = kind, attributes
