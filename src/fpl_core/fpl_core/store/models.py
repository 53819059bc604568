"""A project's models: weights and a card, never overwritten."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, Field

from fpl_core.documents import Document, now, read_json
from fpl_core.episode import NAME_PATTERN
from fpl_core.errors import UserError, choices
from fpl_core.store.files import folders_with, new_folder, unique_name, write_json

CARD_FILE = "card.json"
WEIGHTS_FILE = "model.safetensors"
Role = Literal["reward", "policy", "pretraining"]


class Card(Document):
    """What every `card.json` starts with."""

    format: Literal[1] = 1
    role: Role
    name: str
    created: datetime = Field(default_factory=now)
    sha256: str = ""
    """Of the weights. The store fills it in."""


class _AnyCard(Card):
    model_config = ConfigDict(extra="ignore")


C = TypeVar("C", bound=Card)


@dataclass(frozen=True, slots=True)
class ModelStore:
    folder: Path

    def names(self, role: Role) -> list[str]:
        """Oldest first."""
        cards = {name: self.card(_AnyCard, name) for name in folders_with(self.folder, CARD_FILE)}
        return sorted((name for name in cards if cards[name].role == role), key=lambda name: cards[name].created)

    def find(self, role: Role, name: str | None) -> str:
        """`name` if there is such a model; without a name, the newest."""
        names = self.names(role)
        if not names:
            raise UserError(f"This project has no {role} model yet. Train one with `fpl {role} train`.")
        if name and name not in names:
            raise UserError(f'There is no {role} model "{name}". ' + choices(name, names))
        return name or names[-1]

    def card(self, kind: type[C], name: str) -> C:
        return read_json(kind, self.folder / name / CARD_FILE)

    def free_name(self, role: Role, name: str | None) -> str:
        """Check a name before the training that would be lost to a bad one, or make one up."""
        if name is None:
            return f"{role}-{unique_name()}"
        if not re.fullmatch(NAME_PATTERN, name):
            raise UserError(f'"{name}" cannot name a model. Use up to 100 letters, digits, ".", "_" and "-".')
        if (self.folder / name).exists():
            raise UserError(f"Model {name} exists, and models are never overwritten. Choose another --name.")
        return name

    def add(self, card: C, write_weights: Callable[[Path], Any]) -> C:
        with new_folder(self.folder / card.name) as draft:
            write_weights(draft)
            card = card.model_copy(update={"sha256": file_hash(draft / WEIGHTS_FILE)})
            write_json(draft / CARD_FILE, card)
        return card


def file_hash(*paths: Path) -> str:
    digest = sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
