"""Weights on disk, as safetensors. Nothing here reads a pickle."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from fpl_core.errors import UserError
from fpl_core.store.models import WEIGHTS_FILE


def save_weights(model: torch.nn.Module, folder: Path) -> None:
    tensors = {name: tensor.contiguous() for name, tensor in model.state_dict().items()}
    safetensors.torch.save_file(tensors, folder / WEIGHTS_FILE)
    make_readable(folder)


def make_readable(folder: Path) -> None:
    """Give the weights their folder's permissions. safetensors makes them private to their owner."""
    (folder / WEIGHTS_FILE).chmod(folder.stat().st_mode & 0o666)


def sampled_hash(settings: str, weights: Iterable[torch.Tensor]) -> str:
    """Of `settings` and a few thousand numbers of each tensor, which is quick however large they are."""
    digest = sha256(settings.encode())
    for weight in weights:
        digest.update(weight.flatten()[:: max(1, weight.numel() // 4096)].float().cpu().numpy().tobytes())
    return digest.hexdigest()


def load_weights(model: torch.nn.Module, folder: Path) -> None:
    """Any missing or unexpected tensor is an error: weights are never random by accident."""
    try:
        model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS_FILE))
    except (safetensors.SafetensorError, RuntimeError, OSError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(f"The weights in {folder} do not load ({reason}). Copy or train the model again.") from None
