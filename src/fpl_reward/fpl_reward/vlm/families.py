"""What differs between the supported vision-language models: their vision towers and their positions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch

from fpl_core.errors import UserError, choices
from fpl_reward.vlm.attention import batch_pictures


class Family(ABC):
    """Wraps a transformers base model, which has no language head."""

    shares_trunk = True
    """Linear attention takes no mask, so it cannot keep branches apart."""

    def __init__(self, model: Any, tokenizer: Any, image_size: int) -> None:
        self.model, self.tokenizer = model, tokenizer
        if image_size % self.token_pixels:
            raise UserError(f"This model needs an image size that is a multiple of {self.token_pixels}.")
        self.side = image_size // self.token_pixels

    def speed_up(self) -> None:  # noqa: B027
        """Make use of all pictures having one size."""

    @property
    @abstractmethod
    def token_pixels(self) -> int:
        """The side of the square of pixels that one token stands for."""

    @property
    @abstractmethod
    def language(self) -> Any: ...

    @property
    @abstractmethod
    def tower(self) -> list[torch.nn.Module]:
        """The modules that `see` runs."""

    @property
    @abstractmethod
    def markers(self) -> tuple[list[int], list[int]]:
        """The tokens before and after a picture's own."""

    @abstractmethod
    def see(self, pictures: torch.Tensor) -> torch.Tensor:
        """uint8 (batch, size, size, 3) to (batch, tokens, levels, width). Level 0 is the input embedding."""

    @abstractmethod
    def picture_positions(self) -> np.ndarray:
        """(3, tokens): each token's position in time, height and width, counted from the picture's start."""

    @abstractmethod
    def read(self, positions: torch.Tensor, visual: torch.Tensor, deeper: torch.Tensor, **inputs: Any) -> Any:
        """Run the language model. `deeper` holds the levels after 0 for the tokens where `visual` is set."""

    def normalised(self, pictures: torch.Tensor) -> torch.Tensor:
        return pictures.permute(0, 3, 1, 2) / 127.5 - 1


class SmolVlm(Family):
    @property
    def token_pixels(self) -> int:
        return self.model.config.vision_config.patch_size * self.model.config.scale_factor

    @property
    def language(self) -> Any:
        return self.model.text_model

    @property
    def tower(self) -> list[torch.nn.Module]:
        return [self.model.vision_model, self.model.connector]

    @property
    def markers(self) -> tuple[list[int], list[int]]:
        around, whole = self.tokenizer.convert_tokens_to_ids(["<fake_token_around_image>", "<global-img>"])
        return [around, whole], [around]

    def see(self, pictures: torch.Tensor) -> torch.Tensor:
        states = self.model.vision_model(pixel_values=self.normalised(pictures)).last_hidden_state
        return self.model.connector(states)[:, :, None]

    def picture_positions(self) -> np.ndarray:
        return np.tile(np.arange(self.side**2), (3, 1))

    def read(self, positions: torch.Tensor, visual: torch.Tensor, deeper: torch.Tensor, **inputs: Any) -> Any:
        return self.language(position_ids=positions[0], **inputs)


class Qwen3Vl(Family):
    def speed_up(self) -> None:
        batch_pictures(self.model.visual, (self.side * self.model.config.vision_config.spatial_merge_size) ** 2)

    @property
    def token_pixels(self) -> int:
        vision = self.model.config.vision_config
        return vision.patch_size * vision.spatial_merge_size

    @property
    def language(self) -> Any:
        return self.model.language_model

    @property
    def tower(self) -> list[torch.nn.Module]:
        return [self.model.visual]

    @property
    def markers(self) -> tuple[list[int], list[int]]:
        return [self.model.config.vision_start_token_id], [self.model.config.vision_end_token_id]

    def patches(self, pictures: torch.Tensor) -> torch.Tensor:
        """The tower's input: patches grouped by the token that they merge into, each repeated as a still video."""
        vision = self.model.config.vision_config
        merge, patch = vision.spatial_merge_size, vision.patch_size
        blocks = self.normalised(pictures).reshape(-1, 3, self.side, merge, patch, self.side, merge, patch)
        patches = blocks.permute(0, 2, 5, 3, 6, 1, 4, 7).reshape(-1, 3, 1, patch * patch)
        return patches.expand(-1, -1, vision.temporal_patch_size, -1).flatten(1)

    def see(self, pictures: torch.Tensor) -> torch.Tensor:
        side = self.side * self.model.config.vision_config.spatial_merge_size
        grid = torch.tensor([[1, side, side]] * len(pictures), device=pictures.device)
        seen = self.model.visual(self.patches(pictures), grid_thw=grid, return_dict=True)
        levels = [seen.pooler_output, *(getattr(seen, "deepstack_features", None) or ())]
        return torch.stack(levels, dim=1).unflatten(0, (len(pictures), -1))

    def picture_positions(self) -> np.ndarray:
        return np.indices((1, self.side, self.side)).reshape(3, -1)

    def read(self, positions: torch.Tensor, visual: torch.Tensor, deeper: torch.Tensor, **inputs: Any) -> Any:
        if deeper.shape[1]:
            inputs |= {"visual_pos_masks": visual, "deepstack_visual_embeds": list(deeper.unbind(dim=1))}
        return self.language(position_ids=positions, **inputs)


class Qwen35(Qwen3Vl):
    shares_trunk = False


_FAMILIES: dict[str, type[Family]] = {
    "qwen3_vl": Qwen3Vl,
    "qwen3_5": Qwen35,
    "smolvlm": SmolVlm,
    "idefics3": SmolVlm,
}


def family_of(name: str, config: Any) -> type[Family]:
    if config.model_type not in _FAMILIES:
        raise UserError(f'{name} is a "{config.model_type}" model. ' + choices(config.model_type, _FAMILIES))
    return _FAMILIES[config.model_type]
