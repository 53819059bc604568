"""π0.5's real class at small sizes, with random weights and a stand-in tokenizer."""

import string
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from fpl_core.actions import ACTION_WIDTH, DROID
from fpl_core.axes import Axis, AxisScale
from fpl_core.profiles import PolicyAxis
from fpl_policy.card import Pi05Config, PolicyCard
from fpl_policy.normalisation import Statistics
from fpl_policy.pi05.checkpoint import HORIZON
from fpl_policy.pi05.train import DROID_CAMERAS

AXES = ("speed", "care", "blue bowl", "orange bowl", "yellow bowl")
SLOTS = string.ascii_lowercase[:ACTION_WIDTH]
PHRASES = ("Task: put the cube in a bowl", "State:", ";\nAction: ")


def _fields() -> list[dict[str, float]]:
    """Tokens that stand for a number, with that number scaled to about [-1, 1]: each state slot, then each axis."""
    slots = [{f"{slot}{level}": level / 128 - 1 for level in range(-1, 256)} for slot in SLOTS]
    return slots + [{f"{axis}: {tenths / 10:.1f}": tenths / 20 for tenths in range(-50, 51)} for axis in AXES]


def phrase_tokenizer() -> Any:
    """One token for each `axis: score`, for each number of the state and for the simulator's task; else by word."""
    words = ["<pad>", "<bos>", "<unk>", *PHRASES, *(token for field in _fields() for token in field)]
    core = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    slots = [Regex(rf" (?=-?\d+( -?\d+){{{ACTION_WIDTH - 1 - index}}};)") for index in range(ACTION_WIDTH)]
    core.normalizer = normalizers.Sequence([normalizers.Replace(at, f" {SLOTS[i]}") for i, at in enumerate(slots)])
    tokens = Regex("|".join([*PHRASES, rf"(?:{'|'.join(AXES)}): -?\d\.\d", r"[^ ,;]+"]))
    core.pre_tokenizer = pre_tokenizers.Split(tokens, "removed", invert=True)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<bos>", pad_token="<pad>")


def piece_tokenizer() -> Any:
    """A token for each word, digit and mark. That is how Gemma's cuts these prompts, so they come out as long."""
    words = " ".join([*PHRASES, *AXES]).replace(":", " ").replace(";", " ").split()
    pieces = dict.fromkeys(["<pad>", "<bos>", "<unk>", *string.printable, *words, *(f" {word}" for word in words)])
    core = Tokenizer(models.WordLevel({piece: index for index, piece in enumerate(pieces)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?[A-Za-z]+|[\s\S]"), "isolated")
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<bos>", pad_token="<pad>")


def published_config(divisor: int = 1) -> Any:
    """The published depths, tokens and steps, with every width divided by `divisor`."""
    config = transformers.PI05Config(chunk_size=HORIZON, from_scratch=True)
    vlm = config.vlm_config
    for part in (vlm.text_config, vlm.vision_config, config.dit_config):
        part.hidden_size //= divisor
        part.intermediate_size //= divisor
    vlm.text_config.head_dim = config.dit_config.head_dim = config.dit_config.head_dim // divisor
    vlm.vision_config.num_attention_heads //= divisor
    vlm.vision_config.projection_dim = vlm.projection_dim = vlm.text_config.hidden_size
    vlm.text_config.vocab_size //= divisor
    return config


def card_for(model: Any, statistics: Statistics) -> PolicyCard:
    """A card for `model` as it is, with the simulator's axes."""
    spread, scale = np.linspace(-2, 2, 101).tolist(), AxisScale(mean=0, std=1)
    axes = [PolicyAxis(**dict(Axis.from_wording(axis)), scale=scale, percentiles=spread) for axis in AXES]
    config = Pi05Config(
        image_size=model.config.vlm_config.vision_config.image_size,
        horizon=HORIZON,
        base="random",
        from_scratch=True,
        tuning="full",
        augmented=False,
        statistics=statistics,
    )
    return PolicyCard(
        name="random",
        model=config,
        axes=tuple(axes),
        rewards=(),
        cameras=DROID_CAMERAS,
        action_space=DROID,
        simulated=True,
        training={},
    )


def tiny_config(
    vocabulary: int, width: int = 64, layers: int = 2, groups: int = 4, size: int = 32, patch: int = 16, **changes: Any
) -> Any:
    shared = {"hidden_size": width, "intermediate_size": 2 * width, "num_attention_heads": 4}
    gemma = {**shared, "model_type": "gemma", "num_hidden_layers": layers, "num_key_value_heads": groups}
    gemma |= {"head_dim": width // 4}
    vision = {**shared, "model_type": "siglip_vision_model", "num_hidden_layers": 1, "vision_use_head": False}
    vlm = {
        "model_type": "paligemma",
        "text_config": {**gemma, "vocab_size": vocabulary},
        "vision_config": {**vision, "image_size": size, "patch_size": patch},
        "projection_dim": width,
        "image_token_id": vocabulary,
    }
    flow = {
        "max_action_dim": ACTION_WIDTH,
        "num_inference_steps": 5,
        "time_sampling_beta_alpha": 3.0,
        "min_period": 0.5,
    }
    return transformers.PI05Config(
        vlm_config=vlm, dit_config=gemma, chunk_size=HORIZON, **{"from_scratch": True} | flow | changes
    )


@torch.no_grad()
def random_model(config: Any, seed: int) -> Any:
    """Every weight matters. transformers starts the expert's gates shut, which cuts it off from the prefix."""
    torch.manual_seed(seed)
    model = transformers.PI05ForConditionalGeneration(config).eval()
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear):
            module.weight.normal_(0, (0.1 if name.endswith("norm.dense") else 0.6) / module.in_features**0.5)
        if name.endswith("norm.dense"):
            module.bias.chunk(3)[2].fill_(0.5)
    return model


@torch.no_grad()
def save_tiny_base(folder: Path, seed: int, **sizes: Any) -> Path:
    """A checkpoint to train from scratch. Near numbers start with near embeddings, as pretraining leaves them."""
    tokenizer = phrase_tokenizer()
    model = random_model(tiny_config(len(tokenizer), **sizes), seed)
    table = model.get_input_embeddings().weight
    width = table.shape[1]
    table.normal_(0, width**-0.5)
    for field in _fields():
        values = np.array(list(field.values()))
        waves = np.stack([np.ones_like(values), 2 * values, 0.5 * np.cos(3 * values), 0.5 * np.sin(3 * values)], 1)
        rows = tokenizer.convert_tokens_to_ids(list(field))
        table[rows] = torch.from_numpy(waves).float() @ torch.randn(4, width) * 4 * width**-0.5
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
