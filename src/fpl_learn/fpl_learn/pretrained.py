"""Pretrained models, by hub name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from fpl_core.errors import UserError


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Quietens transformers, and turns its failure to find `name` into one line."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(f'Cannot load "{name}": {reason} Give a Hugging Face name or a model folder.') from None
