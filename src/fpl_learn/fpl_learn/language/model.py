"""Asking a language model, with every reply cached and checked."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from fpl_core.errors import UserError
from fpl_core.store.files import write_whole

T = TypeVar("T")
TRIES = 3
CACHE_FOLDER = "replies-1"


class BadReply(UserError):
    """The model was reached, but gave nothing usable."""


class LanguageModel(ABC):
    """Pictures are JPEG files' bytes, and come before the prompt."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name, self._folder = name, cache / CACHE_FOLDER

    def ask(
        self, prompt: str, pictures: Sequence[bytes] = (), *, check: Callable[[str], T], most_tokens: int = 256
    ) -> T:
        """What `check` makes of the reply. If it raises ValueError, the model is told why and asked again."""
        asked = prompt
        for _ in range(TRIES):
            reply = self._cached(self._reply, asked, pictures, most_tokens)
            try:
                return check(reply)
            except ValueError as error:
                reason = " ".join(str(error).split())[:200].rstrip(".")
                asked += f"\n\nThe reply {json.dumps(reply[:200])} was refused: {reason}. Reply again."
        raise BadReply(f"{self.name} gave no usable reply in {TRIES} tries ({reason}). Use a stronger model.")

    def probabilities(self, prompt: str, answers: Sequence[str], pictures: Sequence[bytes] = ()) -> list[float]:
        """How likely the reply is to start with each of a few short answers. They sum to 1."""
        weights = self._cached(self._weigh, prompt, pictures, list(answers))
        if not sum(weights) > 0:
            raise BadReply(f"{self.name} answered with none of {', '.join(answers)}. Use a stronger model.")
        return [weight / sum(weights) for weight in weights]

    def _cached(self, compute: Callable[..., T], prompt: str, pictures: Sequence[bytes], detail: Any) -> T:
        asked = [self._identity(), prompt, [sha256(picture).hexdigest() for picture in pictures], detail]
        path = self._folder / f"{sha256(json.dumps(asked).encode()).hexdigest()}.json"
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            return json.loads(path.read_bytes())["reply"]
        reply = compute(prompt, pictures, detail)
        self._folder.mkdir(parents=True, exist_ok=True)
        write_whole(path, json.dumps({"model": self.name, "prompt": prompt, "reply": reply}).encode())
        return reply

    def _identity(self) -> str:
        return self.name

    @abstractmethod
    def _reply(self, prompt: str, pictures: Sequence[bytes], most_tokens: int) -> str: ...

    @abstractmethod
    def _weigh(self, prompt: str, pictures: Sequence[bytes], answers: Sequence[str]) -> list[float]:
        """In proportion to each answer's probability."""
