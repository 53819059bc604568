import copy
import json

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from benchmarks.pi05_models import phrase_tokenizer
from fpl_core.errors import UserError
from fpl_policy.pi05 import checkpoint, products
from fpl_policy.pi05.checkpoint import Checkpoint, lower_precision
from fpl_policy.pi05.network import Network
from fpl_policy.pi05.prompt import encode
from fpl_policy.pi05.sampler import stock_chunk
from tests.policy.pi05_support import DROID_STATISTICS, SEEN, TOKENIZER, small_model, small_policy


def stock_inputs(model, pixels, ids, real):
    images = (2 * 4, 0)
    return {
        "input_ids": torch.nn.functional.pad(ids, images, value=model.config.vlm_config.image_token_id),
        "attention_mask": torch.nn.functional.pad(real, images, value=True).long(),
        "pixel_values": pixels,
        "pixel_attention_mask": torch.ones(len(ids), 2, dtype=torch.bool),
    }


def ragged_batch():
    ids, real = map(torch.from_numpy, encode(TOKENIZER, ["put the cube, speed: 1.0", "put"], np.ones((2, 8), int)))
    return torch.randn(2, 2, 3, 32, 32), ids, real, torch.randn(2, 16, 32), torch.tensor([0.9, 0.2])


@pytest.mark.parametrize(("groups", "checkpointing"), [(1, True), (2, False)])
def test_velocities_and_gradients_are_those_of_transformers(groups, checkpointing):
    model, (*prefix, noisy, time) = small_model(groups).train(), ragged_batch()
    theirs = model(**stock_inputs(model, *prefix), noise=noisy, timestep=time).logits
    ours = Network(model, checkpointing)(*prefix, noisy, time)
    gradients = [
        torch.autograd.grad(velocity.square().sum(), list(model.parameters()), materialize_grads=True)
        for velocity in (ours, theirs)
    ]

    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
    names = [name for name, _ in model.named_parameters()]
    assert gradients[0][names.index("model.vlm.vision_tower.embeddings.patch_embedding.weight")].abs().max() > 0.01


def test_checkpointing_keeps_far_fewer_activations():
    def kept(checkpointing):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()) or t, lambda t: t):
            Network(small_model(), checkpointing)(*ragged_batch())
        return sum(sizes)

    assert kept(True) < kept(False) / 4


@pytest.mark.parametrize("many_rows", [1, 1000])
def test_the_fast_path_gives_the_stock_chunk_in_the_robots_units(monkeypatch, many_rows):
    monkeypatch.setattr(products, "MANY_ROWS", many_rows)
    stock = small_model()
    policy = small_policy(copy.deepcopy(stock))
    chunks = []
    for speed in (-1.0, 2.0):
        policy.reset(7)
        chunks.append(policy.act(SEEN, {"speed": speed}))
        request = policy.plain_request(SEEN, {"speed": speed}, seed=7)
        expected = stock_chunk(stock, request)
        np.testing.assert_allclose(DROID_STATISTICS.actions.normalise(chunks[-1]), expected[0, :, :8], atol=1e-5)
        torch.testing.assert_close(policy.sampler(request.padded(64)), expected, atol=1e-5, rtol=0)
    assert np.abs(chunks[0] - chunks[1]).max() > 1e-4


def test_guidance_in_one_batch_equals_two_stock_passes():
    stock = small_model()
    policy, profile = small_policy(copy.deepcopy(stock)), {"speed": 1.0, "care": -1.0}
    requests = [policy.plain_request(SEEN, asked, seed=3) for asked in (profile, {})]
    x, pixels = requests[0].noise, (requests[0].pictures.movedim(-1, 1) / 127.5 - 1)[None]
    for time in (1.0, 0.8, 0.6, 0.4, 0.2):
        asked, plain = (
            stock(**stock_inputs(stock, pixels, r.ids, r.real), noise=x, timestep=torch.tensor([time])).logits.detach()
            for r in requests
        )
        x = x - 0.2 * (plain + 3 * (asked - plain))
    policy.reset(3)

    np.testing.assert_allclose(DROID_STATISTICS.actions.normalise(policy.act(SEEN, profile, 3)), x[0, :, :8], atol=1e-4)
    assert (x - policy.sampler(requests[0])).abs().max() > 1e-3


def test_bfloat16_spares_the_norms_and_projections_and_stays_close():
    stock = small_model()
    lowered = copy.deepcopy(stock).requires_grad_(False)
    lower_precision(lowered)
    policy = small_policy(lowered)
    request = policy.plain_request(SEEN, {"speed": 1.0})
    policy.sampler.warm_up(request)

    spared = [weight.dtype for name, weight in lowered.named_parameters() if "norm" in name or "action_" in name]
    assert (set(spared), policy.sampler.dtype) == ({torch.float32}, torch.bfloat16)
    assert 0 < (policy.sampler(request) - stock_chunk(stock, request)).abs().max() < 0.02


def test_warm_up_refuses_a_path_that_differs_from_the_stock_one():
    model = small_model()
    policy = small_policy(model)
    model.model.dit.layers[0].self_attn.scaling *= 4  # As if transformers had changed.
    with pytest.raises(UserError, match="fails its check against transformers"):
        policy.sampler.warm_up(policy.plain_request(SEEN, {}))


def test_a_compiled_path_that_fails_its_check_is_dropped(monkeypatch, capsys):
    def miscompile(forward):
        return lambda hidden, *rest: forward(hidden.flip(1), *rest)

    monkeypatch.setattr(torch, "compile", miscompile)
    policy = small_policy()
    request = policy.plain_request(SEEN, {})
    before = policy.sampler(request)
    policy.sampler.warm_up(request, accelerate=True)

    assert "compiled path is not used" in capsys.readouterr().err
    torch.testing.assert_close(policy.sampler(request), before, atol=1e-5, rtol=0)


def test_a_new_target_compiles_nothing(monkeypatch):
    graphs, real_compile = [], torch.compile

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(torch, "compile", lambda forward: real_compile(forward, backend=backend, fullgraph=True))
    policy = small_policy()
    policy.sampler.warm_up(policy.plain_request(SEEN, {}), accelerate=True)
    warmed = len(graphs)
    for profile in ({}, {"speed": -1.5}, dict.fromkeys(("speed", "care", "blue_bowl", "yellow_bowl"), 1.0)):
        for guidance in (1.0, 2.5):
            policy.act(SEEN, profile, guidance)

    assert policy.sampler.path == "compiled"
    assert len(graphs) == warmed > 0


def rewrite(base, change):
    path = base / "model.safetensors"
    safetensors.torch.save_file(change(safetensors.torch.load_file(path)), path)


def test_weights_under_lerobots_names_load_whole(base):
    renamed = {
        "model.vlm.language_model.embed_tokens": "paligemma_with_expert.paligemma.lm_head",
        "model.vlm.vision_tower": "paligemma_with_expert.paligemma.model.vision_tower.vision_model",
        "model.vlm": "paligemma_with_expert.paligemma.model",
        "model.dit": "paligemma_with_expert.gemma_expert.model",
        "embed_action_time.": "",
    }
    expected, theirs = small_model().state_dict(), {"paligemma_with_expert.gemma_expert.lm_head.weight": torch.ones(1)}
    for name, weight in expected.items():
        prefix = next((prefix for prefix in renamed if name.startswith(prefix)), "")
        theirs[renamed.get(prefix, "") + name.removeprefix(prefix)] = weight
    rewrite(base, lambda _: theirs)

    torch.testing.assert_close(Checkpoint.open(str(base)).load_model().state_dict(), expected)


def test_lerobots_config_stands_for_the_published_sizes_at_our_horizon(base):
    (base / "config.json").write_text(json.dumps({"type": "pi05", "chunk_size": 15, "dtype": "float32"}))
    with pytest.raises(UserError, match=r"not the one of these weights \(257152 tokens\)"):
        Checkpoint.open(str(base))
    transformers.PI05Config.from_dict(small_model().config.to_dict() | {"chunk_size": 50}).save_pretrained(base)
    assert Checkpoint.open(str(base)).config.chunk_size == 16


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda weights: dict(list(weights.items())[1:]), "1 missing"),
        (lambda weights: weights | {"state_proj.weight": torch.ones(1)}, "1 unexpected"),
        (lambda weights: weights | {"action_out_proj.bias": torch.ones(3)}, "1 mismatched"),
    ],
)
def test_weights_are_never_random_by_accident(base, change, fault):
    rewrite(base, change)
    with pytest.raises(UserError, match=fault):
        Checkpoint.open(str(base)).load_model()


@pytest.mark.parametrize(
    ("absent", "cure"),
    [
        ("model.safetensors", "holds no model.safetensors"),
        ("config.json", "config.json"),
        ("norm_stats.json", "name it with --statistics"),
        ("tokenizer.json", "hf auth login"),
    ],
)
def test_a_missing_part_is_named_with_its_cure(base, absent, cure, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint, "PALIGEMMA", str(tmp_path / "no" / "access"))
    (base / absent).unlink()
    with pytest.raises(UserError, match=cure):
        Checkpoint.open(str(base))


def test_another_models_tokenizer_is_refused(base):
    phrase_tokenizer().save_pretrained(base)
    with pytest.raises(UserError, match="not the one of these weights"):
        Checkpoint.open(str(base))
