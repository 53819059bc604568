"""How each family of vision-language models is shown a video, and asked about its prefixes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from fpl_core.pictures.images import decode_jpeg, encode_jpeg, prepare_image
from fpl_learn.language.turns import QWEN_TYPES, SMOL_TYPES, Turns, smol_picture
from fpl_reward.vlm.attention import Part, attend_in_parts
from fpl_reward.vlm.families import Family, Qwen3Vl, SmolVlm

BRANCH_TOKENS_AT_ONCE = 4096
Question = tuple[str, int]
"""A prompt, and how many of the video's moments it is about."""


class Viewer(ABC):
    frames_per_moment = 1

    def __init__(self, model: Any, turns: Turns, image_size: int, begun: Sequence[int]) -> None:
        """`begun` is the reply up to its digit."""
        self._model, self._turns, self._size, self._begun = model, turns, image_size, list(begun)

    def picture(self, jpeg: bytes) -> np.ndarray:
        return prepare_image(jpeg, self._size)

    def see(self, pictures: torch.Tensor) -> torch.Tensor:
        """uint8 (moments, frames per moment, height, width, 3) to what `logits` takes, by moment."""
        return pictures

    @abstractmethod
    def logits(self, seen: torch.Tensor, questions: Sequence[Question]) -> torch.Tensor:
        """(questions, vocabulary), for the token after `begun`."""


class StockViewer(Viewer):
    """Any model that transformers has a processor for. Frames are separate pictures, read again for each prefix."""

    def logits(self, seen: torch.Tensor, questions: Sequence[Question]) -> torch.Tensor:
        from transformers import BatchFeature

        frames = [encode_jpeg(Image.fromarray(each), self._size) for each in seen[:, 0].cpu().numpy()]
        asked = (BatchFeature(self._turns.inputs(prompt, frames[:count], self._begun)) for prompt, count in questions)
        return torch.stack([self._model(**each.to(seen.device, self._model.dtype)).logits[0, -1] for each in asked])


class _TrunkViewer(Viewer):
    """The frames are read once, as a trunk. Each question is a branch that sees the trunk up to its own moment.

    The frames come before the words, so a branch computes exactly what a pass over its prefix alone would.
    """

    family_type: type[Family]
    medium: str

    def __init__(self, model: Any, turns: Turns, image_size: int, begun: Sequence[int]) -> None:
        super().__init__(model, turns, image_size, begun)
        self._family = self.family_type(model.model, turns.tokenizer, image_size)
        self._branches = "linear_attention" not in (getattr(model.config.text_config, "layer_types", None) or ())
        if self._branches:
            attend_in_parts(self._family.language)

    @property
    @abstractmethod
    def _pad(self) -> int:
        """The token that a picture's features replace."""

    @abstractmethod
    def _placeholder(self, pad: str) -> str:
        """What the chat template puts where the frames go."""

    @abstractmethod
    def _spell(self, moment: int, pads: str) -> str: ...

    @abstractmethod
    def _grid(self, rows: int, columns: int) -> np.ndarray:
        """(3, tokens): each of a picture's tokens' position, counted from the picture's start."""

    def logits(self, seen: torch.Tensor, questions: Sequence[Question]) -> torch.Tensor:
        """`seen` is (moments, rows, columns, levels, width)."""
        pad = self._turns.tokenizer.convert_ids_to_tokens(self._pad)
        turns = {p: self._turns.render(p, [self.medium]).partition(self._placeholder(pad)) for p, _ in questions}
        tails = {prompt: self._turns.ids(after) + self._begun for prompt, (_, _, after) in turns.items()}
        pads, grid = pad * (seen.shape[1] * seen.shape[2]), self._grid(*seen.shape[1:3])
        pieces = [self._turns.ids(self._spell(moment, pads)) for moment in range(len(seen))]
        pieces[0] = self._turns.ids(turns[questions[0][0]][0]) + pieces[0]
        branches = [(tails[prompt], count) for prompt, count in questions]
        at_once = max(1, BRANCH_TOKENS_AT_ONCE // max(map(len, tails.values()))) if self._branches else 1
        groups = [branches[start : start + at_once] for start in range(0, len(branches), at_once)]
        return self._model.lm_head(torch.cat([self._read(seen, pieces, grid, group) for group in groups]))

    def _read(
        self, seen: torch.Tensor, pieces: list[list[int]], grid: np.ndarray, branches: list[tuple[list[int], int]]
    ) -> torch.Tensor:
        """The state at the end of each branch."""
        moments, device = max(count for _, count in branches), seen.device
        trunk, ends = [token for piece in pieces[:moments] for token in piece], np.cumsum(list(map(len, pieces)))
        positions, parts = [self._positions(trunk, grid)], [Part(len(trunk))]
        for number, (tail, count) in enumerate(branches, start=1):
            positions.append(np.tile(positions[0][0, ends[count - 1] - 1] + 1 + np.arange(len(tail)), (3, 1)))
            mask = torch.ones(len(tail), len(trunk) + len(tail), dtype=torch.bool, device=device).tril(len(trunk))
            mask[:, ends[count - 1] : len(trunk)] = False
            parts.append(Part(len(tail), (0, number), mask))
        ids = torch.tensor([trunk + [token for tail, _ in branches for token in tail]], device=device)
        visual, features = ids == self._pad, seen[:moments].flatten(0, 2)
        embeddings = self._model.get_input_embeddings()(ids).masked_scatter(visual[..., None], features[:, 0])
        states = self._family.read(
            torch.from_numpy(np.concatenate(positions, axis=1))[:, None].to(device),
            visual,
            features[:, 1:],
            inputs_embeds=embeddings,
            use_cache=False,
            **({"parts": parts} if len(branches) > 1 else {}),
        )
        return states.last_hidden_state[0, np.cumsum([part.length for part in parts])[1:] - 1]

    def _positions(self, ids: list[int], grid: np.ndarray) -> np.ndarray:
        columns, start, place = [], 0, 0
        while place < len(ids):
            columns.append(start + (grid if ids[place] == self._pad else np.zeros((3, 1), int)))
            start, place = columns[-1].max() + 1, place + columns[-1].shape[1]
        return np.concatenate(columns, axis=1)


class SmolViewer(_TrunkViewer):
    """Frames go in as separate pictures: SmolVLM's video form opens with their number, which no prefix shares."""

    family_type, medium = SmolVlm, "image"

    @property
    def _pad(self) -> int:
        return self._model.config.image_token_id

    def _placeholder(self, pad: str) -> str:
        return pad

    def _spell(self, moment: int, pads: str) -> str:
        return smol_picture(pads)

    def _grid(self, rows: int, columns: int) -> np.ndarray:
        return self._family.picture_positions()

    def see(self, pictures: torch.Tensor) -> torch.Tensor:
        return self._family.see(pictures[:, 0]).unflatten(1, (self._family.side, -1))


class QwenViewer(_TrunkViewer):
    """The released models' video path: frames in pairs, each pair after its time, at one frame a second."""

    family_type, medium, frames_per_moment = Qwen3Vl, "video", 2

    @property
    def _pad(self) -> int:
        return self._model.config.video_token_id

    def _placeholder(self, pad: str) -> str:
        return f"<|vision_start|>{pad}<|vision_end|>"

    def _spell(self, moment: int, pads: str) -> str:
        return f"<{2 * moment + 0.5:.1f} seconds>{self._placeholder(pads)}"

    def _grid(self, rows: int, columns: int) -> np.ndarray:
        return np.indices((1, rows, columns)).reshape(3, -1)

    def picture(self, jpeg: bytes) -> np.ndarray:
        whole, unit = decode_jpeg(jpeg), self._family.token_pixels
        width, height = (unit * max(1, round(side * self._size / max(whole.size) / unit)) for side in whole.size)
        return np.asarray(whole.resize((width, height), Image.Resampling.BICUBIC))

    def see(self, pictures: torch.Tensor) -> torch.Tensor:
        vision = self._model.config.vision_config
        merge, patch = vision.spatial_merge_size, vision.patch_size
        rows, columns = (side // (merge * patch) for side in pictures.shape[2:4])
        blocks = (pictures / 127.5 - 1).reshape(-1, 2, rows, merge, patch, columns, merge, patch, 3)
        patches = blocks.permute(0, 2, 5, 3, 6, 8, 1, 4, 7).flatten(5).flatten(0, 4).to(self._model.dtype)
        grid = torch.tensor([[len(pictures), rows * merge, columns * merge]], device=pictures.device)
        seen = self._model.model.visual(patches, grid_thw=grid, return_dict=True)
        levels = [seen.pooler_output, *(getattr(seen, "deepstack_features", None) or ())]
        return torch.stack(levels, dim=1).unflatten(0, (-1, rows, columns))


def viewer_type(model_type: str) -> type[Viewer]:
    return SmolViewer if model_type in SMOL_TYPES else QwenViewer if model_type in QWEN_TYPES else StockViewer
