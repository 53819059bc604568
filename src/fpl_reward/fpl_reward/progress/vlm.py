"""A vision-language model as a judge of progress: the five answers' probabilities, read in one pass."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForImageTextToText

from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_core.grades import LEVELS
from fpl_learn.language.loading import load_pretrained
from fpl_learn.language.turns import SMOL_TYPES, Turns
from fpl_learn.lora import add_lora, merge_lora
from fpl_learn.pretrained import fetching
from fpl_learn.weights import make_readable, sampled_hash
from fpl_reward.backbone import Encoded
from fpl_reward.progress.config import ProgressConfig
from fpl_reward.progress.model import ProgressModel
from fpl_reward.progress.prompt import TASK
from fpl_reward.progress.viewers import Question, viewer_type

IMAGE_SIZE = 384
MOMENTS_AT_ONCE = 4


def default_image_size(source: str) -> int:
    with fetching(source):
        config = AutoConfig.from_pretrained(source)
    if not hasattr(config, "vision_config"):
        raise UserError(f"{source} cannot see pictures. Name a vision-language model.")
    return config.vision_config.image_size if config.model_type in SMOL_TYPES else IMAGE_SIZE


class VlmProgress(ProgressModel):
    scoring_batch = 1

    def __init__(self, config: ProgressConfig, source: str) -> None:
        """`source` is the hub name or the folder of its weights."""
        super().__init__()
        self.config, self._dtype = config, torch.bfloat16 if config.bf16 else torch.float32
        self.model: Any = load_pretrained(AutoModelForImageTextToText, source, self._dtype).requires_grad_(False)
        self.turns = Turns(source, self.model.config, config.image_size)
        # Whether the space belongs to the digit's token differs between tokenizers.
        replies = [self.turns.reply_ids(f"ANSWER: {level}") for level in LEVELS]
        begun = replies[0][:-1]
        self._digits = [reply[-1] for reply in replies if reply[:-1] == begun]
        if len(set(self._digits)) < len(LEVELS):
            raise UserError(f"The tokenizer of {config.base} has no single tokens for 1 to 5. Use another model.")
        self._viewer = viewer_type(self.model.config.model_type)(self.model, self.turns, config.image_size, begun)
        self.eval()

    def tune(self, lora_rank: int) -> None:
        """Give the language model adapters that train."""
        language = self.model.get_decoder()
        add_lora(language, lora_rank, dropout=0.05)
        if torch.cuda.is_available():
            language.gradient_checkpointing_enable({"use_reentrant": False})
        self.eval()

    def finish(self) -> None:
        merge_lora(self.model)
        for weight in self.model.parameters():
            weight.data = weight.data.to(self._dtype)
        super().finish()

    def save(self, folder: Path) -> None:
        """As a stock transformers folder, which needs no download and can start a preference model."""
        with fetching(self.config.base):
            self.model.save_pretrained(folder, max_shard_size="1000GB")
        make_readable(folder)
        self.turns.save(folder)

    def encoding(self) -> str:
        """Models that were tuned from one base share their features."""
        settings = self.config.model_dump_json(include={"kind", "frames", "image_size", "cameras", "bf16"})
        language = set(self.model.get_decoder().parameters())
        return sampled_hash(settings, (each for each in self.model.parameters() if each not in language))

    def prepare(self, episode: Episode) -> Encoded:
        """Frames spread evenly from the first to the last. A short episode has fewer, and a lone one is doubled."""
        cameras, together = self._cameras(episode), self._viewer.frames_per_moment
        count = min(self.config.frames, max(len(episode), 2))
        steps = np.linspace(0, len(episode) - 1, count + -count % together).round().astype(int)
        frames = episode.take(np.unique(steps)).frames[cameras[0]]
        pictures = [self._viewer.picture(frames[place]) for place in np.unique(steps, return_inverse=True)[1]]
        if len({picture.shape for picture in pictures}) > 1:
            raise UserError(f"The frames of {episode.info.id} change shape on the way. Cut it with --range.")
        vision, times = np.reshape(pictures, (-1, together, *pictures[0].shape)), episode.times[steps]
        return Encoded(times[together - 1 :: together], cameras, vision, np.empty((len(vision), 0)), episode.info.task)

    @torch.no_grad()
    def see(self, prepared: Encoded) -> Encoded:
        pictures = torch.from_numpy(prepared.vision).to(self.model.device)
        with torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.config.bf16):
            seen = torch.cat([self._viewer.see(some).cpu() for some in pictures.split(MOMENTS_AT_ONCE)])
        if seen.is_floating_point() and self.config.bf16:  # NumPy has no bfloat16, so they are kept as their bits.
            seen = seen.bfloat16().view(torch.int16)
        return replace(prepared, vision=seen.numpy())

    def _answers(self, video: Encoded, asked: Sequence[Question]) -> torch.Tensor:
        seen = torch.from_numpy(video.vision).to(self.model.device)
        questions = [(self.config.prompt.replace(TASK, task.strip()), count) for task, count in asked]
        logits = self._viewer.logits(seen.view(torch.bfloat16) if seen.dtype == torch.int16 else seen, questions)
        return logits.float().log_softmax(dim=-1)[:, self._digits]

    def curves(self, video: Encoded, tasks: Sequence[str]) -> torch.Tensor:
        asked = [(task, count + 1) for task in tasks for count in range(len(video.times))]
        return self._answers(video, asked).unflatten(0, (len(tasks), -1))

    def forward(self, videos: Sequence[Encoded], tasks: Sequence[str]) -> torch.Tensor:
        return torch.cat([self._answers(v, [(task, len(v.times))]) for v, task in zip(videos, tasks, strict=True)])
