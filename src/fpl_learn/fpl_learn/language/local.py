"""A transformers model on this machine: a chat model, one that also sees pictures, or an encoder-decoder."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import torch
import transformers

from fpl_core.errors import UserError
from fpl_learn.language.loading import fingerprint, load_pretrained
from fpl_learn.language.model import LanguageModel
from fpl_learn.language.turns import Turns
from fpl_learn.pretrained import fetching
from fpl_learn.training import best_device


class LocalModel(LanguageModel):
    """It is loaded at the first question that the cache cannot answer."""

    def _identity(self) -> str:
        return fingerprint(self.name)

    @cached_property
    def _loaded(self) -> tuple[Any, Turns]:
        with fetching(self.name):
            config = transformers.AutoConfig.from_pretrained(self.name)
        if hasattr(config, "vision_config"):
            kind = transformers.AutoModelForImageTextToText
        elif getattr(config, "is_encoder_decoder", False):
            kind = transformers.AutoModelForSeq2SeqLM
        else:
            kind = transformers.AutoModelForCausalLM
        model = load_pretrained(kind, self.name, torch.bfloat16 if torch.cuda.is_available() else torch.float32)
        return model.to(best_device()).eval(), Turns(self.name, config)

    @property
    def _is_seq2seq(self) -> bool:
        return getattr(self._loaded[0].config, "is_encoder_decoder", False)

    def _inputs(self, prompt: str, pictures: Sequence[bytes], begun: Sequence[int] = ()) -> dict[str, Any]:
        """`begun` are the reply's first tokens."""
        model, turns = self._loaded
        inputs = turns.inputs(prompt, pictures, () if self._is_seq2seq else begun)
        length, most = (
            inputs["input_ids"].shape[1],
            getattr(model.config.get_text_config(), "max_position_embeddings", 0),
        )
        if most and length >= most:
            raise UserError(
                f"A prompt of {length} tokens is past the {most} that {self.name} reads. Use another model."
            )
        return transformers.BatchFeature(inputs).to(model.device, model.dtype).data

    @torch.no_grad()
    def _reply(self, prompt: str, pictures: Sequence[bytes], most_tokens: int) -> str:
        model, turns = self._loaded
        inputs = self._inputs(prompt, pictures)
        ends = model.generation_config.eos_token_id
        ends = [each for each in [*(ends if isinstance(ends, list) else [ends]), turns.end] if each is not None]
        tokens = model.generate(**inputs, max_new_tokens=most_tokens, do_sample=False, eos_token_id=ends or None)[0]
        reply = tokens if self._is_seq2seq else tokens[inputs["input_ids"].shape[1] :]
        return turns.tokenizer.decode(reply, skip_special_tokens=True).strip()

    @torch.no_grad()
    def _weigh(self, prompt: str, pictures: Sequence[bytes], answers: Sequence[str]) -> list[float]:
        model, turns = self._loaded

        @cache
        def after(begun: tuple[int, ...]) -> torch.Tensor:
            inputs = self._inputs(prompt, pictures, begun)
            if self._is_seq2seq:
                start = model.generation_config.decoder_start_token_id
                inputs["decoder_input_ids"] = torch.tensor([[start, *begun]], device=model.device)
            return model(**inputs).logits[0, -1].float().log_softmax(dim=0)

        spelled = [turns.reply_ids(answer) for answer in answers]
        logs = [sum(after(tuple(ids[:n]))[token].item() for n, token in enumerate(ids)) for ids in spelled]
        return torch.tensor(logs).softmax(dim=0).tolist()
