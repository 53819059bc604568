"""Frozen image features, cut down to a few numbers that join the arm's state."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from fpl_core.errors import UserError
from fpl_learn.pretrained import fetching, refuse_missing
from fpl_policy.fb.config import Vision

COMPONENTS = 12
GRID = 3
"""Features are pooled over this many cells a side, so that they still say where things are."""
MAX_IMAGE_SIZE = 224
AT_ONCE = 32


class Eyes(nn.Module):
    centre: torch.Tensor
    projection: torch.Tensor

    def __init__(self, vision: Vision, encoder: nn.Module) -> None:
        super().__init__()
        self.vision, self.encoder = vision, encoder.eval().requires_grad_(False)
        self.register_buffer("centre", torch.zeros(vision.features))
        self.register_buffer("projection", torch.zeros(vision.features, COMPONENTS))

    @classmethod
    def pretrained(cls, name: str, cameras: Sequence[str]) -> "Eyes":
        from transformers import AutoModel, ImageProcessingMixin

        with fetching(name):
            processing = ImageProcessingMixin.get_image_processor_dict(name)[0]
            encoder, report = AutoModel.from_pretrained(
                name, dtype=torch.float32, use_safetensors=True, output_loading_info=True
            )
        if encoder.main_input_name != "pixel_values" or not {"image_mean", "image_std"} <= processing.keys():
            raise UserError(f"{name} is not a plain image encoder. Use one such as facebook/dinov2-small.")
        refuse_missing(name, (key for key in report["missing_keys"] if not key.startswith("pooler.")))
        size = min(getattr(encoder.config, "image_size", MAX_IMAGE_SIZE), MAX_IMAGE_SIZE)
        vision = Vision(
            encoder=name,
            architecture=json.loads(encoder.config.to_json_string(use_diff=False)),
            cameras=tuple(cameras),
            image_size=size,
            mean=processing["image_mean"],
            std=processing["image_std"],
            features=len(cameras) * _pooled(encoder.eval(), torch.zeros(1, 3, size, size)).shape[1],
        )
        return cls(vision, encoder)

    @classmethod
    def blank(cls, vision: Vision) -> "Eyes":
        """For stored weights to be loaded into."""
        from transformers import AutoConfig, AutoModel

        with fetching(vision.encoder):
            return cls(vision, AutoModel.from_config(AutoConfig.for_model(**vision.architecture), dtype=torch.float32))

    def features(self, pictures: np.ndarray) -> torch.Tensor:
        """uint8 (steps, cameras, size, size, 3) to (steps, features)."""
        mean, std = (self.centre.new_tensor(values) for values in (self.vision.mean, self.vision.std))
        parts = [
            _pooled(self.encoder, ((some.to(mean.device) / 255 - mean) / std).permute(0, 3, 1, 2))
            for some in torch.from_numpy(pictures).flatten(0, 1).split(AT_ONCE)
        ]
        return torch.cat(parts).view(len(pictures), -1)

    def learn(self, features: torch.Tensor) -> None:
        """Keep the directions in which a sample of `features` varies most."""
        self.centre.copy_(features.mean(dim=0))
        directions = torch.linalg.svd(features - self.centre, full_matrices=False).Vh[:COMPONENTS]
        self.projection[:, : len(directions)] = directions.T

    def see(self, pictures: np.ndarray) -> np.ndarray:
        return ((self.features(pictures) - self.centre) @ self.projection).cpu().numpy()


@torch.no_grad()
def _pooled(encoder: Any, pixels: torch.Tensor) -> torch.Tensor:
    maps = encoder(pixel_values=pixels).last_hidden_state
    if maps.ndim == 3:  # A transformer's patches come after its class and register tokens.
        side = int(maps.shape[1] ** 0.5)
        maps = maps[:, -side * side :].mT.unflatten(2, (side, side))
    return nn.functional.adaptive_avg_pool2d(maps, GRID).flatten(1)
