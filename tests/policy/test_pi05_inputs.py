import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import PI05Processor

from fpl_core.actions import Observation
from fpl_core.axes import Axis
from fpl_core.errors import UserError
from fpl_core.prompts import conditioned_task
from fpl_policy.conditioning import shuffled_task
from fpl_policy.normalisation import Statistics
from fpl_policy.pi05.augmentation import augment
from fpl_policy.pi05.network import to_pixels
from fpl_policy.pi05.prompt import arm_state, encode, prompt_text, state_bins
from fpl_policy.pictures import picture
from tests.policy.pi05_support import DROID_STATISTICS, TOKENIZER, small_policy

RESET_POSE = np.pi * np.array([0, -1 / 5, 0, -4 / 5, 0, 3 / 5, 0])
AXES = [Axis.from_wording(name) for name in ("speed", "blue bowl", "care")]
ROWS = st.lists(st.floats(-4, 4), min_size=8, max_size=8).map(np.array)


def test_the_reset_pose_reaches_the_model_as_openpi_spells_it():
    black = np.zeros((32, 32, 3), np.uint8)
    seen = Observation(" put_the\ncube", {}, RESET_POSE, 0.0, pictures={"exterior": black, "wrist": black})
    request = small_policy().plain_request(seen, {"blue_bowl": 1.96, "speed": -0.04})

    assert "".join(TOKENIZER.convert_ids_to_tokens(request.ids[0].tolist())) == (
        "<bos>Task: put the cube, speed: 0.0, blue bowl: 2.0, State: 122 24 140 28 131 79 123 0;\nAction: "
    )
    assert request.noise.shape == (1, 16, 32)


def test_states_outside_the_range_are_not_clipped_into_it():
    assert state_bins(np.array([-1.01, -1, -1e-9, 0, 0.999, 1, 7])).tolist() == [-1, 0, 127, 128, 255, 255, 255]


@given(st.text(max_size=30), ROWS)
def test_the_prompt_is_the_one_that_transformers_builds(task, state):
    state = (state / 3).astype(np.float32)
    processor = SimpleNamespace(image_token="", image_seq_length=0, tokenizer=SimpleNamespace(bos_token=""))
    (theirs,) = PI05Processor.build_prompts(processor, [task], [[]], torch.from_numpy(state))
    assert prompt_text(task, state_bins(state)) == theirs


@given(ROWS)
def test_restoring_undoes_normalising(values):
    actions = DROID_STATISTICS.actions
    np.testing.assert_allclose(actions.restore(actions.normalise(values)), values, atol=1e-12)


def test_the_quantiles_map_to_minus_one_and_just_under_one():
    state = DROID_STATISTICS.state
    assert (state.normalise(np.array(state.q01)) == -1).all()
    assert state.normalise(arm_state(RESET_POSE, 0.991))[-1] == pytest.approx(2 * 0.991 / 0.991001 - 1, abs=1e-12)


def test_statistics_padded_to_32_columns_are_cut_and_flat_ones_refused(tmp_path):
    wide = {
        name: {"mean": [0] * 32, "std": None, **{key: [*row, *[0] * 24] for key, row in columns.items()}}
        for name, columns in DROID_STATISTICS.model_dump().items()
    }
    (path := tmp_path / "norm_stats.json").write_text(json.dumps({"norm_stats": wide}))
    assert Statistics.read(path) == DROID_STATISTICS

    wide["actions"]["q99"][7] = 0
    path.write_text(json.dumps({"norm_stats": wide}))
    with pytest.raises(UserError, match="actions: q99 is not above q01 in column 8"):
        Statistics.read(path)


def test_prompts_are_padded_on_the_right_and_never_cut():
    ids, real = encode(TOKENIZER, ["a", "a <bos> a"], np.zeros((2, 8), int))
    assert real[1].all()
    assert real[0].tolist() == sorted(real[0], reverse=True) != real[1].tolist()
    assert not ids[~real].any()
    assert (ids == TOKENIZER.bos_token_id).sum(axis=1).tolist() == [1, 1]

    room = 200 - real[0].sum()
    assert encode(TOKENIZER, ["a" + " a" * room], np.zeros((1, 8), int))[0].shape == (1, 200)
    with pytest.raises(UserError, match=r"201 tokens.*Shorten the task"):
        encode(TOKENIZER, ["a" + " a" * (room + 1)], np.zeros((1, 8), int))


def test_training_prompts_name_the_kept_axes_in_any_order():
    rng, z = np.random.default_rng(0), np.array([1.0, -0.5, np.nan])
    served = conditioned_task("t", AXES, {"speed": 1.0, "blue_bowl": -0.5})
    assert {shuffled_task("t", AXES, z, rng) for _ in range(30)} == {served, "t, blue bowl: -0.5, speed: 1.0"}


def test_a_wide_picture_is_centred_on_black():
    seen = Observation("", {}, RESET_POSE, 0.0, pictures={"wrist": np.full((720, 1280, 3), (255, 0, 255), np.uint8)})
    pixels = to_pixels(torch.from_numpy(picture(seen, "wrist", 224)))

    assert (pixels[:, :49] == -1).all()
    assert (pixels[:, 175:] == -1).all()
    assert (pixels[:, 49:175] == torch.tensor([1, -1, 1])[:, None, None]).all()


def test_augmentation_recolours_every_view_and_moves_only_the_exterior():
    torch.manual_seed(0)
    pixels = torch.full((32, 2, 3, 64, 64), -0.5)
    pixels[..., 16, 48] = 0.5
    changed = augment(pixels, ("exterior", "wrist"))
    spots = changed.sum(dim=2).flatten(2).argmax(dim=2)

    assert changed.abs().max() <= 1
    assert (changed[..., 0, 32, 32].std(dim=0) > 0.03).all()
    assert (spots[:, 1] == 16 * 64 + 48).all()
    assert len(spots[:, 0].unique()) > 8
    assert (spots[:, 0] // 64 - 16).abs().max() <= 5
