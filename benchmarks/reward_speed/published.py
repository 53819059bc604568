"""The published method, on transformers' own forward pass: a sequence for each episode and axis, from pixels.

It is given what costs it nothing: an episode is read and decoded once for all its axes, there is
no language head, and training is batched.
"""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from fpl_core.project import Project
from fpl_learn.frames import prepare_frames
from fpl_learn.pretrained import fetching
from fpl_learn.training import best_device
from fpl_reward.card import VlmConfig
from fpl_reward.vlm.backbone import QUESTION
from fpl_reward.vlm.families import Qwen3Vl, family_of

Sequences = Sequence[tuple[torch.Tensor, str]]
"""Each is an episode's pictures, as uint8 (steps, cameras, size, size, 3), and a question."""


class Published(torch.nn.Module):
    def __init__(self, config: VlmConfig, training: bool) -> None:
        super().__init__()
        self.config = config
        with fetching(config.base):
            dtype = torch.bfloat16 if config.bf16 else torch.float32
            self.model = AutoModel.from_pretrained(config.base, dtype=dtype, use_safetensors=True).requires_grad_(False)
            tokenizer = AutoTokenizer.from_pretrained(config.base)
        self.family = family_of(config.base, self.model.config)(self.model, tokenizer, config.image_size)
        self.head = torch.nn.Linear(self.model.config.text_config.hidden_size, 1).requires_grad_(training)
        if training:
            self.family.language.float().requires_grad_(True).get_input_embeddings().requires_grad_(False).to(dtype)
            if torch.cuda.is_available():
                self.family.language.gradient_checkpointing_enable({"use_reentrant": False})
        self.to(best_device()).eval()

    def pictures(self, project: Project, episode: str) -> torch.Tensor:
        sampled = project.episodes.load(episode).every(self.config.period_s)
        return torch.from_numpy(prepare_frames(sampled, self.config.cameras, self.config.image_size))

    def scores(self, sequences: Sequences) -> torch.Tensor:
        """The head is read at the end of each step's last picture, and summed. All episodes are equally long."""
        family, device, image_id = self.family, best_device(), self.model.config.image_token_id
        before, after = family.markers
        step = [*before, *[image_id] * family.side**2, *after] * len(self.config.cameras)
        steps = len(sequences[0][0])
        texts = [family.tokenizer.encode(QUESTION.format(q), add_special_tokens=False) for _, q in sequences]
        rows = [torch.tensor(text + step * steps) for text in texts]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(device)
        mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], batch_first=True).to(device)
        pictures = torch.stack([each for each, _ in sequences]).to(device).flatten(0, 2)
        inputs: dict[str, Any]
        if isinstance(family, Qwen3Vl):
            side = self.config.image_size // self.model.config.vision_config.patch_size
            inputs = {
                "pixel_values": family.patches(pictures),
                "image_grid_thw": torch.tensor([[1, side, side]] * len(pictures), device=device),
                "mm_token_type_ids": (ids == image_id).int(),
            }
        else:
            inputs = {"pixel_values": family.normalised(pictures).unflatten(0, (len(sequences), -1))}
        with torch.autocast(device.type, torch.bfloat16, enabled=self.config.bf16 and self.training):
            states = self.model(input_ids=ids, attention_mask=mask, use_cache=False, **inputs).last_hidden_state
        ends = [row[len(text) + len(step) - 1 :: len(step)][:steps] for row, text in zip(states, texts, strict=True)]
        return self.head(torch.stack(ends).float()).sum(dim=(1, 2))

    def forward(self, sequences: Sequences) -> torch.Tensor:
        """The loss, for winners and losers in turn."""
        scores = self.scores(sequences)
        return torch.nn.functional.softplus(scores[1::2] - scores[::2]).mean()
