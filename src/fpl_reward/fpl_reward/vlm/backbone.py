"""Per-step scores from a vision-language model whose vision tower is frozen."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from fpl_core.errors import UserError
from fpl_core.progress import track
from fpl_learn.encoders import Standardiser
from fpl_learn.lora import add_lora, merge_lora
from fpl_learn.processes import from_all
from fpl_learn.weights import sampled_hash
from fpl_reward.backbone import Backbone, Encoded, Stream
from fpl_reward.card import VlmConfig
from fpl_reward.uncertainty import Uncertainty
from fpl_reward.vlm import layout
from fpl_reward.vlm.attention import attend_in_parts
from fpl_reward.vlm.families import family_of
from fpl_reward.vlm.head import Head
from fpl_reward.vlm.passes import Batch, Reading, Text, into_passes, packed, padded, windows

QUESTION = "Score the robot on: {}\n"
PATCHES_AT_ONCE = {"cpu": 1024, "cuda": 32_768}
TOKENS_AT_ONCE = {"cpu": 4096, "cuda": 16_384}
SKETCH_WIDTH = 128


class VlmBackbone(Backbone):
    config: VlmConfig
    scoring_batch = 16
    projection: torch.Tensor

    def __init__(self, config: VlmConfig, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.config, self.model = config, model.requires_grad_(False)
        self.family = family_of(config.base, model.config)(model, tokenizer, config.image_size)
        self.family.speed_up()
        if config.layout == "shared":
            attend_in_parts(self.family.language)
        end_of_picture = model.get_input_embeddings().weight[self.family.markers[1][-1]].float()
        width = len(end_of_picture)
        self.readout = nn.Parameter(end_of_picture.clone())
        self.head = Head(width, len(config.questions))
        self.standardise = Standardiser(len(config.cameras) * width)
        self.register_buffer("projection", torch.randn(2 * len(config.cameras) * width, SKETCH_WIDTH))
        self.uncertainty = Uncertainty(config.questions, SKETCH_WIDTH)
        self._ids = lru_cache(1024)(partial(tokenizer.encode, add_special_tokens=False, split_special_tokens=True))
        self.eval()

    def tune(self, lora_rank: int | None) -> None:
        """Choose what trains: adapters of that rank, or else all of the language model but its embeddings."""
        language = self.family.language
        if lora_rank:
            add_lora(language, lora_rank, dropout=0.05)
        else:
            language.requires_grad_(True).get_input_embeddings().requires_grad_(False)
        if torch.cuda.is_available():
            language.gradient_checkpointing_enable({"use_reentrant": False})
        self._round_frozen_weights()
        self.eval()

    def finish(self) -> None:
        merge_lora(self.model)
        super().finish()
        self._round_frozen_weights()

    def _round_frozen_weights(self) -> None:
        """Autocast would round them at every use. Norms and rotary frequencies stay float32."""
        for module in self.model.modules() if self.config.bf16 else ():
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.bfloat16()

    def blocks(self) -> Sequence[nn.Module]:
        return self.family.language.layers

    def save(self, folder: Path) -> None:
        """The folder needs no download and no base model to load again."""
        super().save(folder)
        self.model.config.save_pretrained(folder)
        self.family.tokenizer.save_pretrained(folder)

    def encoding(self) -> str:
        """Models that were tuned from one base share their features."""
        settings = self.config.model_dump_json(include={"period_s", "image_size", "cameras", "bf16"})
        return sampled_hash(settings, (weight for module in self.family.tower for weight in module.parameters()))

    @property
    def device(self) -> torch.device:
        return self.projection.device

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.config.bf16)

    @torch.no_grad()
    def see(self, prepared: Encoded) -> Encoded:
        pictures = torch.from_numpy(prepared.vision).flatten(0, 1)
        at_once = max(1, PATCHES_AT_ONCE[self.device.type] * 16**2 // self.config.image_size**2)
        with self._precision():
            seen = torch.cat([self.family.see(some.to(self.device)).cpu() for some in pictures.split(at_once)])
        # NumPy has no bfloat16, so those features are kept as their bits.
        features = seen.bfloat16().view(torch.int16) if self.config.bf16 else seen
        return replace(prepared, vision=features.unflatten(0, prepared.vision.shape[:2]).numpy())

    def _features(self, vision: np.ndarray) -> torch.Tensor:
        stored = torch.from_numpy(vision).to(self.device)
        return stored.view(torch.bfloat16) if self.config.bf16 else stored

    def _pooled(self, episode: Encoded) -> torch.Tensor:
        """(steps, cameras × width), and NaN for a camera that the episode lacks."""
        means = self._features(episode.vision[:, :, :, 0]).float().mean(dim=2)
        pooled = means.new_full((len(means), len(self.config.cameras), means.shape[-1]), torch.nan)
        pooled[:, [self.config.cameras.index(camera) for camera in episode.cameras]] = means
        return pooled.flatten(1)

    def adapt(self, episodes: Sequence[Encoded]) -> None:
        self.standardise.learn(torch.cat([self._pooled(episode) for episode in episodes]))

    def warm_start(
        self,
        episodes: Iterator[Encoded],
        questions: Sequence[Sequence[str]],
        loss: Callable[[torch.Tensor], torch.Tensor],
    ) -> None:
        """Fit the head to the untuned model, so that tuning starts from a fair reward and useful gradients."""
        sums: list[torch.Tensor] = []
        with torch.no_grad():
            for start in track(range(0, len(questions), self.scoring_batch), "Fitting the head"):
                asked = questions[start : start + self.scoring_batch]
                some = list(itertools.islice(episodes, len(asked)))
                states = self._states(some, asked)
                if not sums:
                    rows = torch.cat([each.flatten(0, 1) for each in states]).float()
                    self.head.adapt(rows, self._words(self.config.questions))
                sums += [self._described(*each).sum(dim=1) for each in zip(states, some, strict=True)]
        self.head.fit(torch.cat(sums), torch.cat([self._words(asked) for asked in questions]), loss)

    def sketch(self, episode: Encoded) -> torch.Tensor:
        """Random features of what the tower saw, so they hold for every question."""
        seen = self.standardise(self._pooled(episode)).nan_to_num()
        both = torch.cat([seen, seen.diff(dim=0, prepend=seen[:1])], dim=1)
        return nn.functional.gelu(both @ self.projection / len(self.projection) ** 0.5)

    def step_tokens(self, cameras: int) -> layout.StepTokens:
        return layout.StepTokens.of(self.family.markers, self.family.picture_positions(), cameras)

    def text(self, question: str) -> Text:
        ids = self._ids(QUESTION.format(question))
        if len(ids) > layout.TEXT_POSITIONS:
            raise UserError(f'The axis "{question}" is longer than {layout.TEXT_POSITIONS} tokens. Shorten it.')
        return tuple(ids)

    def stream(self, questions: Sequence[str]) -> Stream:
        from fpl_reward.vlm.streams import CachedStream, WindowStream

        return (CachedStream if self.config.layout == "shared" else WindowStream)(self, questions)

    def _words(self, questions: Sequence[str]) -> torch.Tensor:
        """Each question's mean token embedding, as a unit vector."""
        embeddings = self.model.get_input_embeddings().weight
        means = [embeddings[self._ids(f" {question}")].mean(dim=0) for question in questions]
        return nn.functional.normalize(torch.stack(means), dim=1)

    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        return list(map(self.score, self._states(episodes, questions), episodes, questions))

    def score(self, states: torch.Tensor, episode: Encoded, questions: Sequence[str]) -> torch.Tensor:
        return self.head(self._described(states, episode), self._words(questions))

    def _described(self, states: torch.Tensor, episode: Encoded) -> torch.Tensor:
        """`states` are those of the episode's last steps, or of all."""
        return self.head.describe(states, torch.from_numpy(self.shares(episode)[-states.shape[1] :]).to(self.device))

    def _states(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        """For each episode, what the head reads: (its questions, its steps, width)."""
        texts = {question: self.text(question) for question in set().union(*questions)}
        plans = [self._plan(each, [texts[q] for q in asked]) for each, asked in zip(episodes, questions, strict=True)]
        read = self._read_all([reading for plan in plans for row in plan for reading in row])
        return [
            torch.cat([torch.cat([read[each][:, bool(n) :] for n, each in enumerate(row)], dim=1) for row in plan])
            for plan in plans
        ]

    def _plan(self, episode: Encoded, texts: Sequence[Text]) -> list[list[Reading]]:
        """A row of windows for each group of questions that is read together."""
        shared, step = self.config.layout == "shared", self.step_tokens(len(episode.cameras))
        return [
            [Reading(episode, steps, group, step, shared) for steps in windows(len(episode.times), self.config.window)]
            for group in ([texts] if shared else [[text] for text in texts])
        ]

    def _read_all(self, readings: Sequence[Reading]) -> dict[Reading, torch.Tensor]:
        most_tokens = TOKENS_AT_ONCE[self.device.type]
        passes = list(into_passes(readings, most_tokens))
        # Past one pass's worth of tokens, activations are computed again in the backward pass and not kept.
        count, too_long = len(passes), sum(map(len, readings)) > most_tokens
        if self.training:  # Under FSDP, every process must make the same calls.
            count, too_long = map(max, zip(*from_all([count, too_long]), strict=True))
        filler = replace(readings[0], steps=slice(0, 1))
        found: dict[Reading, torch.Tensor] = {}
        for some in passes + [[filler]] * (count - len(passes)):
            states = (
                checkpoint(self.read_together, some, use_reentrant=False)
                if too_long and self.training
                else self.read_together(some)
            )
            if some[0] is filler:
                found[readings[0]] = found[readings[0]] + 0 * states.sum()
                continue
            shapes = [(len(each.texts), each.steps.stop - each.steps.start) for each in some]
            for each, shape, rows in zip(some, shapes, states.split([a * b for a, b in shapes]), strict=True):
                found[each] = rows.unflatten(0, shape)
        return found

    def read_together(self, readings: Sequence[Reading]) -> torch.Tensor:
        batch = (packed if self.config.layout == "shared" else padded)(readings, self.device)
        return self.read(batch, [(each.episode.vision[each.steps], len(each.texts)) for each in readings])

    def read(self, batch: Batch, shown: Sequence[tuple[np.ndarray, int]]) -> torch.Tensor:
        """The state at each readout. `shown` holds each sequence's features, and how many questions it has."""
        ids, positions = (torch.from_numpy(each).to(self.device) for each in (batch.ids, batch.positions))
        visual, readout = ids == layout.VISUAL, ids == layout.READOUT
        by_step = [(self._features(vision).flatten(1, 2), questions) for vision, questions in shown]
        features = torch.cat([each.flatten(0, 1) for each, _ in by_step])
        embeddings = self.model.get_input_embeddings()(ids.clamp(min=0))
        embeddings[visual] = features[:, 0].float()
        # A readout starts as the mean of its step's pictures: a part of each frame that does get to see the question.
        glances = [each[:, :, 0].float().mean(dim=1).repeat(questions, 1) for each, questions in by_step]
        embeddings[readout] = self.readout + torch.cat(glances)
        inputs = {"inputs_embeds": embeddings, "use_cache": False, **batch.attention}
        with self._precision():
            return self.family.read(positions, visual, features[:, 1:], **inputs).last_hidden_state[readout]
