"""Pretrained models, by hub name or folder."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fpl_core.errors import UserError


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Quietens transformers, and turns its failure to find `name` into one line."""
    from huggingface_hub import constants
    from transformers.utils import logging

    # Mirrors advise setting this to years. Past 24 days, the hub's client crashes whenever it has to connect again.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    # Otherwise transformers downloads compiled code to run in place of its layers, and a stored model would score on
    # other kernels than it was trained on.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(f'Cannot load "{name}": {reason} Give a Hugging Face name or a model folder.') from None


def refuse_missing(name: str, keys: Iterable[str]) -> None:
    """transformers fills in the weights that a checkpoint lacks at random, and only logs it."""
    if missing := sorted(keys):
        raise UserError(f"{name} lacks {len(missing)} weights, such as {missing[0]}. Download it again.")
