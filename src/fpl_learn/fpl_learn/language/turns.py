"""One user turn, as a model's own chat template and processor spell it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from fpl_core.errors import UserError
from fpl_core.pictures.images import decode_jpeg, prepare_image
from fpl_learn.pretrained import fetching

SMOL_TYPES = ("smolvlm", "idefics3")
QWEN_TYPES = ("qwen3_vl", "qwen3_vl_moe", "qwen3_5")


class Turns:
    """SmolVLM's and Qwen's own processors need torchvision, so their pictures are prepared here."""

    def __init__(self, name: str, config: Any, image_size: int | None = None) -> None:
        """`image_size` is for SmolVLM. Below its own size, which is the default, it hardly recognises a scene."""
        self._name, self._config, self._image_size = name, config, image_size
        with fetching(name):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._markup = [token for token in self.tokenizer.get_added_vocab() if token[0] in "<[" and len(token) > 2]

    @cached_property
    def _processor(self) -> Any:
        try:
            with fetching(self._name):
                return transformers.AutoProcessor.from_pretrained(self._name)
        except ImportError:
            raise UserError(f"The processor of {self._name} needs more libraries: pip install torchvision") from None

    @cached_property
    def _template(self) -> str | None:
        """Some vision models keep theirs with the processor."""
        if self.tokenizer.chat_template or not hasattr(self._config, "vision_config"):
            return self.tokenizer.chat_template
        with fetching(self._name):
            found = transformers.ProcessorMixin.get_processor_dict(self._name)
        if not (template := found[0].get("chat_template") or found[1].get("chat_template")):
            raise UserError(f"{self._name} has no chat template. Use an instruction-tuned model.")
        return template

    @cached_property
    def end(self) -> int | None:
        """The token that closes a turn."""
        closing = self.ids(self.render("\0").partition("\0")[2])
        return next((each for each in closing if each in self.tokenizer.added_tokens_decoder), None)

    def render(self, prompt: str, media: Sequence[str] = ()) -> str:
        """The turn up to where the reply starts. Each of `media` is "image" or "video", and gets a placeholder."""
        for token in self._markup:  # A zero-width space keeps the user's text from being read as markup.
            prompt = prompt.replace(token, f"{token[0]}\u200b{token[1:]}")
        if not self._template:
            return prompt
        parts = [*({"type": kind} for kind in media), {"type": "text", "text": prompt}]
        turn = {"role": "user", "content": parts if hasattr(self._config, "vision_config") else prompt}
        return self.tokenizer.apply_chat_template(
            [turn], chat_template=self._template, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )

    def save(self, folder: Path) -> None:
        """Everything but the weights that the folder needs to load by itself."""
        if self._config.model_type not in SMOL_TYPES + QWEN_TYPES:
            self._processor.save_pretrained(folder)
        self.tokenizer.chat_template = self._template
        self.tokenizer.save_pretrained(folder)

    def ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def reply_ids(self, reply: str) -> list[int]:
        spaced = not (getattr(self._config, "is_encoder_decoder", False) or self.render(".")[-1].isspace())
        return self.ids(" " * spaced + reply)

    def inputs(self, prompt: str, pictures: Sequence[bytes], begun: Sequence[int] = ()) -> dict[str, Any]:
        """For the stock model. `begun` are the reply's first tokens."""
        if pictures and not hasattr(self._config, "vision_config"):
            raise UserError(f"{self._name} cannot see pictures. Use a vision-language model.")
        text = self.render(prompt, ["image"] * len(pictures))
        seen: dict[str, Any] = {}
        if not pictures:
            ids = self.tokenizer.encode(text, add_special_tokens=not self._template)
        elif self._config.model_type in SMOL_TYPES + QWEN_TYPES:
            pad = self.tokenizer.convert_ids_to_tokens(self._config.image_token_id)
            spelled, seen = (self._smol if self._config.model_type in SMOL_TYPES else self._qwen)(pictures, pad)
            ids = self.ids("".join(a + b for a, b in zip(text.split(pad), [*spelled, ""], strict=True)))
        else:
            images = [list(map(decode_jpeg, pictures))]
            seen = dict(self._processor(text=[text], images=images, add_special_tokens=False, return_tensors="pt"))
            ids = seen["input_ids"][0].tolist()
            for name in seen.keys() & {"token_type_ids", "mm_token_type_ids"}:
                seen[name] = torch.nn.functional.pad(seen[name], (0, len(begun)))
        row = torch.tensor([[*ids, *begun]])
        if pictures and self._config.model_type in QWEN_TYPES:
            seen["mm_token_type_ids"] = (row == self._config.image_token_id).int()
        return seen | {"input_ids": row, "attention_mask": torch.ones_like(row)}

    def _smol(self, pictures: Sequence[bytes], pad: str) -> tuple[list[str], dict[str, Any]]:
        vision = self._config.vision_config
        token_pixels = vision.patch_size * self._config.scale_factor
        side = (self._image_size or vision.image_size) // token_pixels
        pixels = torch.from_numpy(np.stack([prepare_image(picture, side * token_pixels) for picture in pictures]))
        return [smol_picture(pad * side**2)] * len(pictures), {"pixel_values": pixels.movedim(3, 1)[None] / 127.5 - 1}

    def _qwen(self, pictures: Sequence[bytes], pad: str) -> tuple[list[str], dict[str, Any]]:
        from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

        vision, halves = self._config.vision_config, [0.5] * 3
        processor = Qwen2VLImageProcessorPil(patch_size=vision.patch_size, image_mean=halves, image_std=halves)
        seen = dict(processor(list(map(decode_jpeg, pictures)), return_tensors="pt"))
        return [pad * (int(grid.prod()) // vision.spatial_merge_size**2) for grid in seen["image_grid_thw"]], seen


def smol_picture(pads: str) -> str:
    return f"<fake_token_around_image><global-img>{pads}<fake_token_around_image>"
