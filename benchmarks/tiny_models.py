"""The real vision-language model classes, tiny or at full size, with random weights and a stand-in tokenizer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

QWEN_TOKENS = ("<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>", "<|im_start|>", "<|im_end|>")
SMOL_TOKENS = ("<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>", "<|im_start|>")
FAMILIES = ("qwen3_vl", "qwen3_5", "smolvlm")
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
"""The real pretrained model that a CPU can run."""


def chat_template(opening: str, image: str, video: str, closing: str) -> str:
    """For one user turn."""
    part = "{{ {'image': '" + image + "', 'video': '" + video + "'}.get(part.type, part.text) }}"
    return opening + "{% for part in messages[0].content %}" + part + "{% endfor %}{{ '" + closing + "' }}"


QWEN_CHAT = chat_template(
    "<|im_start|>user\n",
    "<|vision_start|><|image_pad|><|vision_end|>",
    "<|vision_start|><|video_pad|><|vision_end|>",
    "<|im_end|>\n<|im_start|>assistant\n",
)
SMOL_CHAT = chat_template("<|im_start|>User:", "<image>", "", "<end_of_utterance>\nAssistant:")


def has_fast_bf16() -> bool:
    return torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported()


def byte_tokenizer(special: Sequence[str], words: Sequence[str] = ()) -> Any:
    """One token per byte, and one for each word in `words`."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    if words:
        core.train_from_iterator(words, trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False))
    core.add_special_tokens(["<pad>", *special])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>")


def _qwen_ids(tokenizer: Any) -> dict[str, int]:
    names = ("vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id")
    return dict(zip(names, tokenizer.convert_tokens_to_ids(list(QWEN_TOKENS[:4])), strict=True))


def _config(family: str, tokenizer: Any) -> Any:
    text = {
        "vocab_size": len(tokenizer),
        "hidden_size": 48,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 12,
        "initializer_range": 0.15,
    }
    vision = {"hidden_size": 32, "intermediate_size": 64, "patch_size": 16, "initializer_range": 0.15}
    if family == "smolvlm":
        vision |= {"num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 64}
        ids = {"image_token_id": tokenizer.convert_tokens_to_ids("<image>"), "pad_token_id": tokenizer.pad_token_id}
        text_config = {**text, "model_type": "llama", "pad_token_id": tokenizer.pad_token_id}
        return transformers.SmolVLMConfig(text_config=text_config, vision_config=vision, scale_factor=2, **ids)
    ids = _qwen_ids(tokenizer)
    vision |= {"depth": 2, "num_heads": 2, "out_hidden_size": 48, "num_position_embeddings": 16}
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [2, 2, 2], "mrope_interleaved": True}
    if family == "qwen3_vl":
        vision_config = {**vision, "deepstack_visual_indexes": [0]}
        return transformers.Qwen3VLConfig(
            text_config={**text, "rope_parameters": rope}, vision_config=vision_config, **ids
        )
    linear = {
        "layer_types": ["linear_attention", "full_attention"],
        "rope_parameters": {**rope, "partial_rotary_factor": 1.0},
        **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
        **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
    }
    return transformers.Qwen3_5Config(text_config=text | linear, vision_config=vision, **ids)


def save_tiny_vlm(family: str, folder: Path) -> Path:
    tokenizer = byte_tokenizer(SMOL_TOKENS if family == "smolvlm" else QWEN_TOKENS)
    tokenizer.chat_template = SMOL_CHAT if family == "smolvlm" else QWEN_CHAT
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(_config(family, tokenizer)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_tiny_llava(folder: Path) -> Path:
    """A family that nothing here knows by name, with its own processor."""
    tokenizer = byte_tokenizer(["<image>"])
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=32, patch_size=16, **sizes),
        text_config=transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.15, **sizes),
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32),
        tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=chat_template("USER: ", "<image>", "", " ASSISTANT:"),
    ).save_pretrained(folder)
    return folder


def qwen3_vl_4b_config(tokenizer: Any) -> Any:
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    text = {
        "vocab_size": 151_936,
        "hidden_size": 2560,
        "intermediate_size": 9728,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "rope_parameters": rope,
    }
    vision = {
        "depth": 24,
        "hidden_size": 1024,
        "intermediate_size": 4096,
        "num_heads": 16,
        "patch_size": 16,
        "out_hidden_size": 2560,
        "num_position_embeddings": 2304,
        "deepstack_visual_indexes": [5, 11, 17],
    }
    return transformers.Qwen3VLConfig(text_config=text, vision_config=vision, **_qwen_ids(tokenizer))


def save_random_qwen3_vl_4b(folder: Path, words: Sequence[str]) -> Path:
    """9 GB, made on the GPU. It takes as long to run as the real one, and needs no download."""
    tokenizer = byte_tokenizer(QWEN_TOKENS, words)
    with torch.device("cuda"):
        transformers.AutoModel.from_config(qwen3_vl_4b_config(tokenizer), dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
