"""Sharing work between the processes that torchrun starts. Alone, a process is the main one and does it all."""

import json
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, TypeVar

T = TypeVar("T")
PATIENCE = timedelta(hours=2)
"""How long one process waits for another, which may be reading episodes or saving a large model."""


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def process_index() -> int:
    return int(os.environ.get("RANK", 0))


def is_main() -> bool:
    return process_index() == 0


def my_share(items: Sequence[T]) -> Sequence[T]:
    return items[process_index() :: process_count()]


def accelerator() -> Any:
    """Joins the other processes, the first time that it is called."""
    import torch
    from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

    gpu = torch.cuda.is_available()
    handlers = [
        InitProcessGroupKwargs(backend="nccl" if gpu else "gloo", timeout=PATIENCE),
        DistributedDataParallelKwargs(find_unused_parameters=True),  # A batch may lack a camera.
    ]
    return Accelerator(cpu=not gpu, kwargs_handlers=handlers)


def from_all(value: Any) -> list[Any]:
    """Every process's `value`, in their order. It travels as JSON, never as a pickle."""
    if process_count() == 1:
        return [value]
    import torch

    joined = accelerator()
    data = torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8).to(joined.device)
    rows = joined.gather(joined.pad_across_processes(data, pad_index=ord(" "))).view(process_count(), -1)
    return [json.loads(row.tobytes()) for row in rows.cpu().numpy()]


def wait_for_all() -> None:
    if process_count() > 1:
        accelerator().wait_for_everyone()
