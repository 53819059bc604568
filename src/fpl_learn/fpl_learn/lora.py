"""Low-rank tuning of a transformer's linear layers."""

from collections.abc import Sequence
from typing import Any

from torch import nn

ATTENTION_AND_MLP = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")


def add_lora(
    model: nn.Module, rank: int, alpha: float = 16, dropout: float = 0.0, layers: Sequence[str] = ATTENTION_AND_MLP
) -> None:
    """Freeze `model`, and give its `layers` adapters that train. They are float32 even where it is not."""
    from peft import LoraConfig, inject_adapter_in_model

    config: Any = {"r": rank, "lora_alpha": alpha, "lora_dropout": dropout, "target_modules": list(layers)}
    inject_adapter_in_model(LoraConfig(**config), model)
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()


def merge_lora(model: nn.Module) -> None:
    """Fold any adapters into their layers. The model is then saved, loaded and run like a fully tuned one."""
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if adapted := getattr(layer, "lora_A", None):
                base: Any = layer.get_submodule("base_layer")
                base.float()  # Rounding to 16 bits would lose most of a small update.
                getattr(layer, "merge")(adapter_names=list(adapted))  # noqa: B009
                setattr(parent, name, base)
        vars(parent).pop("peft_config", None)
