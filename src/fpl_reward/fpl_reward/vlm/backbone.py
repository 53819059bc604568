"""Per-step scores from a vision-language model whose vision tower is frozen."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from fpl_core.documents import parse
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_learn.frames import prepare_frames
from fpl_learn.pretrained import fetching
from fpl_reward.backbone import Backbone, Encoded
from fpl_reward.card import Layout, VlmConfig
from fpl_reward.vlm import layout
from fpl_reward.vlm.families import family_of

QUESTION = "Score the robot on: {}\n"
PICTURES_AT_ONCE = 64
MAX_TOKENS = 16_384
"""Per sequence. The attention mask grows with its square."""


class VlmBackbone(Backbone):
    config: VlmConfig
    scoring_batch = 4

    def __init__(self, config: VlmConfig, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.config, self.model = config, model
        self.family = family_of(config.base, model.config)(model, tokenizer, config.image_size)
        model.requires_grad_(False)
        self.family.language.requires_grad_(True)
        self.family.language.get_input_embeddings().requires_grad_(False)
        if torch.cuda.is_available():
            self.family.language.gradient_checkpointing_enable({"use_reentrant": False})
        end_of_picture = model.get_input_embeddings().weight[self.family.markers[1][-1]]
        self.readout = torch.nn.Parameter(end_of_picture.detach().clone())
        self.head = torch.nn.Linear(len(end_of_picture), 1)
        torch.nn.init.normal_(self.head.weight, std=1e-3)
        torch.nn.init.zeros_(self.head.bias)
        self.eval()

    @classmethod
    def pretrained(cls, name: str, wanted: Layout | None, settings: Mapping[str, object]) -> "VlmBackbone":
        with fetching(name):
            shares_trunk = family_of(name, AutoConfig.from_pretrained(name)).shares_trunk
            if wanted == "shared" and not shares_trunk:
                raise UserError(f"{name} has linear attention, which cannot share a trunk. Use --layout per-axis.")
            chosen = wanted or ("shared" if shares_trunk else "per-axis")
            config = parse(VlmConfig, {**settings, "base": name, "layout": chosen}, "The backbone")
            model, report = AutoModel.from_pretrained(
                name, dtype=torch.float32, use_safetensors=True, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(name)
        if missing := sorted(report["missing_keys"]):
            raise UserError(f"{name} lacks {len(missing)} weights, such as {missing[0]}. Download it again.")
        return cls(config, model, tokenizer)

    @classmethod
    def blank(cls, config: VlmConfig, folder: Path) -> "VlmBackbone":
        """The stored model's architecture, for its weights to be loaded into."""
        from transformers.initialization import no_init_weights

        with fetching(str(folder)), no_init_weights():
            model = AutoModel.from_config(AutoConfig.from_pretrained(folder), dtype=torch.float32)
            return cls(config, model, AutoTokenizer.from_pretrained(folder))

    def save(self, folder: Path) -> None:
        """The folder needs no download and no base model to load again."""
        super().save(folder)
        self.model.config.save_pretrained(folder)
        self.family.tokenizer.save_pretrained(folder)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.readout.device.type, torch.bfloat16, enabled=self.readout.is_cuda)

    @torch.no_grad()
    def _encode(self, sampled: Episode, cameras: tuple[str, ...]) -> Encoded:
        if (tokens := len(sampled) * len(self._step(len(cameras)).ids)) > MAX_TOKENS:
            raise UserError(
                f"Episode {sampled.info.id} takes {tokens} tokens, above the limit of {MAX_TOKENS}. "
                "Train with a longer --period, or cut the recording."
            )
        pictures = torch.from_numpy(prepare_frames(sampled, cameras, self.config.image_size)).flatten(0, 1)
        with self._precision():
            seen = [self.family.see(some.to(self.readout.device)).cpu() for some in pictures.split(PICTURES_AT_ONCE)]
        features = torch.cat(seen).float().unflatten(0, (len(sampled), len(cameras)))
        return Encoded(sampled.times, cameras, features.numpy(), np.empty((len(sampled), 0)))

    def _step(self, cameras: int) -> layout.StepTokens:
        return layout.StepTokens.of(self.family.markers, self.family.picture_positions(), cameras)

    def _text(self, question: str) -> list[int]:
        ids = self.family.tokenizer.encode(
            QUESTION.format(question), add_special_tokens=False, split_special_tokens=True
        )
        if len(ids) > layout.TEXT_POSITIONS:
            raise UserError(f'The axis "{question}" is longer than {layout.TEXT_POSITIONS} tokens. Shorten it.')
        return ids

    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        sequences: list[tuple[layout.Tokens, Encoded]] = []
        for episode, asked in zip(episodes, questions, strict=True):
            texts, step, steps = (
                [self._text(q) for q in asked],
                self._step(len(episode.cameras)),
                len(episode.times),
            )
            if self.config.layout == "shared":
                sequences.append((layout.shared_layout(texts, step, steps), episode))
            else:
                sequences += [(layout.per_axis_layout(text, step, steps), episode) for text in texts]
        shapes = [(len(asked), len(episode.times)) for episode, asked in zip(episodes, questions, strict=True)]
        scores = self._readouts(sequences).split([rows * steps for rows, steps in shapes])
        return [flat.view(shape) for flat, shape in zip(scores, shapes, strict=True)]

    def _readouts(self, sequences: Sequence[tuple[layout.Tokens, Encoded]]) -> torch.Tensor:
        """The score at every readout, sequence by sequence. Padding goes last, where nothing attends to it."""
        device, length = self.readout.device, max(len(tokens.ids) for tokens, _ in sequences)

        def padded(arrays: list[np.ndarray], dims: int = 1) -> torch.Tensor:
            rows = [np.pad(a, [(0, 0)] * (a.ndim - dims) + [(0, length - a.shape[-1])] * dims) for a in arrays]
            return torch.from_numpy(np.stack(rows)).to(device)

        ids = padded([tokens.ids for tokens, _ in sequences])
        visual, readout = ids == layout.VISUAL, ids == layout.READOUT
        features = torch.cat([torch.from_numpy(episode.vision).flatten(0, 2) for _, episode in sequences]).to(device)
        embeddings = self.model.get_input_embeddings()(ids.clamp(min=0))
        embeddings[visual] = features[:, 0]
        mask = None
        if self.config.layout == "shared":
            allowed = padded([tokens.visibility() for tokens, _ in sequences], dims=2)
            mask = (allowed | torch.eye(length, dtype=torch.bool, device=device))[:, None]
        with self._precision():
            states = self.family.read(
                padded([tokens.positions for tokens, _ in sequences]).transpose(0, 1),
                visual,
                features[:, 1:],
                inputs_embeds=torch.where(readout[..., None], self.readout, embeddings),
                # An explicit mask stops transformers from taking the padding's positions for packed sequences.
                attention_mask=torch.ones_like(visual) if mask is None else mask,
                use_cache=False,
            ).last_hidden_state
        with torch.autocast(device.type, enabled=False):
            return self.head(states[readout].float())[:, 0]
