"""A frozen sentence encoder, which lets a small network take words as input."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from fpl_learn.pretrained import fetching

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCE_WIDTH = 384


@cache
def _encoder() -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    # Building the model draws random numbers, which must not shift a seeded run.
    with fetching(SENTENCE_MODEL), torch.random.fork_rng(devices=[]):
        model = AutoModel.from_pretrained(SENTENCE_MODEL, use_safetensors=True)
        return AutoTokenizer.from_pretrained(SENTENCE_MODEL), model.eval()


@torch.no_grad()
def embed_sentence(text: str) -> torch.Tensor:
    """A unit vector. Each text is encoded alone, so no other text can change it."""
    tokenizer, model = _encoder()
    states = model(**tokenizer(text, return_tensors="pt", truncation=True)).last_hidden_state
    return torch.nn.functional.normalize(states[0].mean(dim=0), dim=0)


class Sentences(torch.nn.Module):
    """Keeps the training texts' vectors with the weights, so the encoder loads only for new words."""

    known: torch.Tensor

    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__()
        self._rows = {text: row for row, text in enumerate(texts)}
        self.register_buffer("known", torch.zeros(len(texts), SENTENCE_WIDTH))

    def learn(self) -> None:
        for text, row in self._rows.items():
            self.known[row] = embed_sentence(text)

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        return torch.stack(
            [self.known[self._rows[t]] if t in self._rows else embed_sentence(t).to(self.known) for t in texts]
        )
