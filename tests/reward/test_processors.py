"""Our own token layout, image preparation and kernels, against what transformers does for the same model."""

import numpy as np
import pytest
import torch
import transformers
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from benchmarks.tiny_models import QWEN_TOKENS, byte_tokenizer, qwen3_vl_4b_config
from fpl_reward.train import RewardRecipe, new_backbone
from fpl_reward.vlm import layout
from fpl_reward.vlm.backbone import QUESTION
from fpl_reward.vlm.passes import Batch
from tests.support import make_episode

EPISODE, SIZE = make_episode(steps=21), 64
PICTURE = "<|vision_start|><|image_pad|><|vision_end|>"


class StillsProcessor(transformers.Qwen3VLProcessor):
    """The processor of Qwen3-VL and Qwen3.5, less its video half, which needs torchvision."""

    def check_argument_for_proper_class(self, name, argument):
        return type(argument) if name == "video_processor" else super().check_argument_for_proper_class(name, argument)


@pytest.fixture(scope="module", params=["qwen3_vl", "qwen3_5"])
def both(request, tiny_vlms):
    """Our backbone, the stock model, and what its processor makes of the episode."""
    folder = tiny_vlms[request.param]
    ours = new_backbone(RewardRecipe(folder, image_size=SIZE, layout="per-axis"), [EPISODE.info], ["speed"])
    pictures = list(ours.prepare(EPISODE).vision.reshape(-1, SIZE, SIZE, 3))
    sizes = {"shortest_edge": 32 * 32, "longest_edge": 1024 * 1024}
    images = Qwen2VLImageProcessorPil(patch_size=16, size=sizes, image_mean=[0.5] * 3, image_std=[0.5] * 3)
    processor = StillsProcessor(images, transformers.AutoTokenizer.from_pretrained(folder), None)
    inputs = processor(images=pictures, text=QUESTION.format("speed") + PICTURE * len(pictures), return_tensors="pt")
    return ours, transformers.AutoModel.from_pretrained(folder).eval(), inputs


def test_pictures_are_prepared_as_the_processor_does(both):
    ours, _, inputs = both
    pictures = torch.from_numpy(ours.prepare(EPISODE).vision).flatten(0, 1)
    torch.testing.assert_close(ours.family.patches(pictures), inputs["pixel_values"])


def without_readouts(ours):
    tokens = layout.per_axis_layout(ours.text("speed"), ours.step_tokens(2), 3)
    kept = tokens.ids != layout.READOUT
    return tokens.ids[kept], (tokens.positions - np.cumsum(~kept))[:, kept]


def test_tokens_and_positions_are_the_processors_with_a_readout_after_each_step(both):
    ours, stock, inputs = both
    ids, positions = without_readouts(ours)
    expected, _ = stock.get_rope_index(**{name: value for name, value in inputs.items() if name != "pixel_values"})

    assert np.where(ids == layout.VISUAL, stock.config.image_token_id, ids).tolist() == inputs["input_ids"][0].tolist()
    assert positions.tolist() == expected[:, 0].tolist()


@torch.no_grad()
def test_cached_features_give_the_stock_models_states(both):
    ours, stock, inputs = both
    ids, positions = without_readouts(ours)
    seen = []
    hook = ours.family.language.norm.register_forward_hook(lambda module, given, states: seen.append(states))
    ours.read(Batch(ids[None], positions[:, None], {}), [(ours.encode(EPISODE).vision, 0)])
    hook.remove()
    torch.testing.assert_close(seen[0], stock(**inputs).last_hidden_state, atol=1e-4, rtol=1e-4)


def test_the_benchmarks_full_size_model_has_four_billion_weights():
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(qwen3_vl_4b_config(byte_tokenizer(QWEN_TOKENS)))
    assert model.num_parameters() == pytest.approx(4.44e9, rel=0.01)
