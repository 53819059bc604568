"""The expert's Triton kernels against its plain layers: on a GPU if there is one, and else in Triton's interpreter."""

import pytest
import torch

from benchmarks.pi05_models import random_model, tiny_config
from fpl_learn.training import best_device
from fpl_policy.pi05.expert import FusedExpert, suits_kernels
from fpl_policy.pi05.network import Network
from tests.policy.pi05_support import small_model

pytest.importorskip("triton", reason="Triton comes only with torch's CUDA builds.")


@torch.no_grad()
def test_the_kernels_compute_what_the_layers_do():
    device, config = best_device(), tiny_config(8, width=256, layers=1, groups=1)
    dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
    config.dit_config.head_dim, config.dit_config.num_attention_heads = 256, 2
    with device:
        network = Network(random_model(config, seed=0))
        layer = network.blocks[0].expert
        conditions = layer.conditions(torch.randn(1, 256) * 3)
        real = torch.arange(32) < torch.tensor([[29], [3]])
        _, layout = network.layouts(torch.zeros(2, 272, 256), real, 16)
        hidden, memory = torch.randn(2, 16, 256), tuple(torch.randn(2, 2, 1, 272, 256) * 3)
    expected = layer(hidden, conditions, memory, *layout)
    for projections in (layer.to(dtype).qkv, layer.mlp.up):
        projections.fuse()
    found, memories = hidden.clone(), [FusedExpert.with_room([part.to(dtype) for part in memory], 16)]
    FusedExpert([layer], [[conditions]]).advance(found, 0, memories, layout)

    assert suits_kernels(layer) and not suits_kernels(Network(small_model()).blocks[0].expert)
    assert (expected - hidden).std() > 0.1
    torch.testing.assert_close(found, expected, atol=1e-4 if dtype == torch.float32 else 0.03, rtol=0)
