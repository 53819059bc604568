"""Making a vision-language backbone, from a pretrained model or for stored weights."""

from collections.abc import Mapping
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights

from fpl_core.documents import parse
from fpl_core.errors import UserError
from fpl_learn.pretrained import fetching, refuse_missing
from fpl_reward.card import Layout, VlmConfig
from fpl_reward.vlm.backbone import VlmBackbone
from fpl_reward.vlm.families import family_of


def pretrained_vlm(name: str, wanted: Layout | None, settings: Mapping[str, object]) -> VlmBackbone:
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
    refuse_missing(name, report["missing_keys"])
    return VlmBackbone(config, model, tokenizer)


def blank_vlm(config: VlmConfig, folder: Path) -> VlmBackbone:
    """The stored model's architecture, for its weights to be loaded into."""
    with fetching(str(folder)), no_init_weights():
        model = AutoModel.from_config(AutoConfig.from_pretrained(folder), dtype=torch.float32)
        backbone = VlmBackbone(config, model, AutoTokenizer.from_pretrained(folder))
    backbone.finish()
    return backbone
