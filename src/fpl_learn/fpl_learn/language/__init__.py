"""Language models behind one small interface: on this machine, or at an endpoint that the user names."""

from pathlib import Path

from fpl_learn.language.endpoint import Endpoint
from fpl_learn.language.model import BadReply, LanguageModel

__all__ = ["BadReply", "LanguageModel", "language_model"]


def language_model(name: str, cache: Path) -> LanguageModel:
    """`name` is a hub name, a folder, or `http(s)://HOST/v1#MODEL`. Replies are kept under `cache`."""
    if "://" in name:
        return Endpoint(name, cache)
    from fpl_learn.language.local import LocalModel

    return LocalModel(name, cache)
