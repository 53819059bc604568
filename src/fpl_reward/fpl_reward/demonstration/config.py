"""What a card says of a demonstration model."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from fpl_core.cell.objects import Places
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_reward.config import BackboneConfig
from fpl_reward.demonstration.state import Layout, tracked
from fpl_reward.demonstration.wording import sentences, spelled

Method = Literal["masked", "explicit", "lc-rl"]


class DemonstrationConfig(BackboneConfig):
    kind: Literal["demonstration"] = "demonstration"
    period_s: PositiveFloat = 0.2
    image_size: int = 0
    cameras: tuple[str, ...] = ()
    method: Method
    layout: Layout
    masks: tuple[tuple[str, ...], ...]
    """For each of `questions`, the state entries that matter."""
    fixed: Places = {}
    """Where `fpl.yaml` put the objects when the model was trained."""
    placed: dict[str, Places] = {}
    """By episode, where they stood in the demonstrations."""
    simulated: bool = False
    """Every demonstration was simulated."""

    def can_read(self, episode: EpisodeInfo) -> bool:
        known = {*tracked(episode.state_names), *self.fixed, *self.placed.get(episode.id, ())}
        return bool(episode.joint_names) and known >= set(self.layout.objects)

    @property
    def preferences(self) -> list[str]:
        return sorted({sentence.preference for question in self.questions for sentence in sentences(question)})

    def signs(self, instructions: Sequence[str]) -> np.ndarray:
        """(instructions, preferences): 1 where one asks for a preference, and -1 for its opposite."""
        known = self.preferences
        signs = np.zeros((len(instructions), len(known)), np.float32)
        for row, instruction in zip(signs, instructions, strict=True):
            for sentence in sentences(instruction):
                if sentence.preference not in known:
                    raise UserError(
                        f'No demonstration showed this model "{sentence}", so it cannot judge that. '
                        + choices(sentence.preference, known)
                    )
                row[known.index(sentence.preference)] += sentence.sign
        return signs

    def kept(self, instructions: Sequence[str]) -> np.ndarray:
        """(instructions, entries). A new instruction keeps, for each sentence, what all masks with it agreed on."""
        masks = np.array([np.isin(self.layout.names, mask) for mask in self.masks])
        own = dict(zip((spelled(sentences(question)) for question in self.questions), masks, strict=True))
        agreed = np.array([masks[rows].all(axis=0) for rows in self.signs(self.questions).T != 0])
        asked = zip(instructions, self.signs(instructions) != 0, strict=True)
        return np.array([own.get(spelled(sentences(text)), agreed[used].any(axis=0)) for text, used in asked])
