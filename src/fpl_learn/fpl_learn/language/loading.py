"""Loading a pretrained language model whole, and telling one from another."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import safetensors
import torch

from fpl_core.errors import UserError
from fpl_learn.pretrained import fetching, refuse_missing


def load_pretrained(kind: Any, name: str, dtype: torch.dtype) -> Any:
    """`kind` is one of transformers' Auto classes. No weight is left random, and no pickle is read."""
    try:
        with fetching(name), torch.random.fork_rng(devices=[]):
            model, report = kind.from_pretrained(name, dtype=dtype, use_safetensors=True, output_loading_info=True)
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise UserError(
            f"The weights of {name} do not load ({str(error).splitlines()[0]}). Fetch them again."
        ) from None
    refuse_missing(name, report["missing_keys"])
    return model


def fingerprint(name: str) -> str:
    """A hub name, or for a folder a hash that changes when its weights are replaced."""
    files = [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in Path(name).glob("*.safetensors")]
    return sha256(repr(sorted(files)).encode()).hexdigest() if files else name
