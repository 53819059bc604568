"""π0.5 checkpoints, by hub name or folder: weights, tokenizer and statistics, all or nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import nn
from transformers import AutoTokenizer, PI05Config, PI05ForConditionalGeneration

from fpl_core.errors import UserError
from fpl_core.store.models import WEIGHTS_FILE
from fpl_learn.pretrained import fetching
from fpl_learn.weights import make_readable
from fpl_policy.normalisation import STATISTICS_FILE, Statistics

HORIZON = 16
PALIGEMMA = "google/paligemma-3b-pt-224"
DROID_STATISTICS = f"gs://openpi-assets/checkpoints/pi05_droid/assets/droid/{STATISTICS_FILE}"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Everything but the weights, which are slow to load. So a mistake in the rest shows at once."""

    name: str
    config: Any
    tokenizer: Any
    statistics: Statistics | None
    """None only from scratch, where there are no pretrained statistics to keep."""

    @classmethod
    def open(cls, name: str, tokenizer: str | None = None, statistics: Path | None = None) -> "Checkpoint":
        folder = Path(name)
        places = (folder / STATISTICS_FILE, folder / "assets" / "droid" / STATISTICS_FILE)
        statistics = statistics or next((path for path in places if path.is_file()), None)
        if folder.is_dir() and not any(folder.glob("*.safetensors")):
            raise UserError(
                f"{name} holds no {WEIGHTS_FILE}. Give a π0.5 checkpoint in transformers' or LeRobot's form."
            )
        config = _config(name) if statistics or folder.is_dir() else None
        if not statistics and not getattr(config, "from_scratch", False):
            raise UserError(f"{name} comes without statistics. Fetch {DROID_STATISTICS} and name it with --statistics.")
        own = (folder / "tokenizer.json").is_file()
        words = _tokenizer(tokenizer or (name if own else PALIGEMMA), config)
        return cls(name, config, words, Statistics.read(statistics) if statistics else None)

    @property
    def from_scratch(self) -> bool:
        """Whether config.json declares that these weights were never pretrained."""
        return bool(getattr(self.config, "from_scratch", False))

    @property
    def image_size(self) -> int:
        return self.config.vlm_config.vision_config.image_size

    def load_model(self) -> Any:
        """In float32. transformers would fill in whatever is missing at random, and only log it."""
        try:
            with fetching(self.name):
                model, found = PI05ForConditionalGeneration.from_pretrained(
                    self.name,
                    config=self.config,
                    dtype=torch.float32,
                    use_safetensors=True,
                    ignore_mismatched_sizes=True,
                    output_loading_info=True,
                )
        except safetensors.SafetensorError as error:
            raise UserError(f"The weights of {self.name} are damaged ({error}). Copy them again.") from None
        for fault in ("missing", "unexpected", "mismatched"):
            if keys := sorted(map(str, found[f"{fault}_keys"])):
                raise UserError(
                    f"{self.name} does not fit π0.5: {len(keys)} {fault} tensors, such as {keys[0]}. "
                    "Give a whole π0.5 checkpoint."
                )
        return model.eval()


def _config(name: str) -> Any:
    with fetching(name):
        written, _ = PI05Config.get_config_dict(name)
    if (kind := written.get("model_type", written.get("type"))) != "pi05":
        raise UserError(f"The config.json of {name} describes {kind or 'no model'}, not pi05. Give a π0.5 checkpoint.")
    if "model_type" not in written:  # LeRobot's has keys of its own, and always stands for the published sizes.
        written = {}
    with fetching(name):
        # The default is 50, and actions attend to each other: a longer chunk cut short is another chunk.
        return PI05Config.from_dict(written | {"chunk_size": HORIZON})


def _tokenizer(name: str, config: Any) -> Any:
    try:
        with fetching(name):
            tokenizer = AutoTokenizer.from_pretrained(name)
    except UserError:
        if name != PALIGEMMA:
            raise
        raise UserError(
            f"Cannot load π0.5's tokenizer, which is gated. Accept the terms at https://huggingface.co/{PALIGEMMA} "
            "and run `hf auth login`, or name a copy with --tokenizer."
        ) from None
    # PaliGemma's has one more, <image>, which is never looked up.
    expected = config.vlm_config.text_config.vocab_size
    if tokenizer.bos_token_id is None or not expected - 2048 <= len(tokenizer) <= expected + 1:
        raise UserError(f"The tokenizer {name} is not the one of these weights ({expected} tokens). Use {PALIGEMMA}.")
    return tokenizer


def save_checkpoint(model: Any, tokenizer: Any, statistics: Statistics, folder: Path) -> None:
    """A folder that stock transformers opens, and that can be the base of another run."""
    model.save_pretrained(folder, max_shard_size="1000GB", save_original_format=False)
    make_readable(folder)
    tokenizer.save_pretrained(folder)
    statistics.write(folder / STATISTICS_FILE)


def has_bfloat16() -> bool:
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def lower_precision(model: Any) -> None:
    """The large frozen matrices in bfloat16. Norms, time and action projections stay float32, as in openpi."""
    for name, module in model.model.named_modules():
        large = isinstance(module, nn.Linear) and not name.endswith("norm.dense")
        if (large or name.endswith("embed_tokens")) and not module.weight.requires_grad:
            for parameter in module.parameters():
                parameter.data = parameter.data.bfloat16()
