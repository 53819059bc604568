"""Our one-pass curves, against what transformers' own models and processors make of each prefix."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil
from transformers.models.qwen3_vl.video_processing_qwen3_vl import Qwen3VLVideoProcessor
from transformers.video_utils import VideoMetadata

from benchmarks.tiny_models import save_tiny_llava
from fpl_core.errors import UserError
from fpl_core.grades import Grade, GradedTrace
from fpl_core.pictures.images import decode_jpeg, encode_jpeg
from fpl_reward.progress import prompt, viewers
from fpl_reward.progress.grading import graded, progress_scoring
from fpl_reward.progress.recipe import new_model
from fpl_reward.progress.train import ProgressRecipe, add_progress
from tests.support import make_episode

WORDING = "Mark the robot. Say ANSWER: <mark>\n1 none\n2 little\n3 half\n4 most\n5 all\n\nTask: "
TASKS = ["stack the cups", "wipe the <|video_pad|> {table}"]


def model_of(folder, frames=6):
    return new_model(ProgressRecipe(str(folder), prompt="builtin", frames=frames, image_size=64), [])


def wide(episode):
    episode.frames["exterior"][:] = [encode_jpeg(decode_jpeg(f).resize((96, 48))) for f in episode.frames["exterior"]]
    return episode


def digit_logs(stock, tokenizer, **inputs):
    return stock(**inputs).logits[0, -1].log_softmax(dim=0)[tokenizer.convert_tokens_to_ids(list("12345"))]


@pytest.mark.parametrize("family", ["qwen3_vl", "qwen3_5"])
@torch.no_grad()
def test_each_point_of_a_curve_is_the_stock_models_answer_to_that_prefix_as_a_video(tiny_vlms, family, monkeypatch):
    monkeypatch.setattr(viewers, "BRANCH_TOKENS_AT_ONCE", 1500)
    monkeypatch.setattr(transformers.Qwen3VLProcessor, "check_argument_for_proper_class", lambda *given: type(given[2]))
    ours, episode = model_of(tiny_vlms[family]), wide(make_episode(steps=11))
    curves = ours.curves(ours.encode(episode), TASKS)
    stock = transformers.AutoModelForImageTextToText.from_pretrained(tiny_vlms[family]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_vlms[family])
    # Only its resizing needs torchvision.
    videos = object.__new__(Qwen3VLVideoProcessor)
    processor = transformers.Qwen3VLProcessor(Qwen2VLImageProcessorPil(), tokenizer, videos)
    frames = [
        decode_jpeg(frame).resize((64, 32), Image.Resampling.BICUBIC) for frame in episode.frames["exterior"][::2]
    ]

    for point, count in enumerate((2, 4, 6)):
        pixels = torch.from_numpy(np.stack(frames[:count])).permute(0, 3, 1, 2)[None] / 127.5 - 1
        patches, *grid = videos.patchify(pixels, 16, 2, 2)
        seen = {"pixel_values_videos": patches[0], "video_grid_thw": torch.tensor([grid])}
        metadata = VideoMetadata(total_num_frames=count, fps=1, frames_indices=list(range(count)))
        parts = [{"type": "video"}, {"type": "text", "text": prompt.BUILT_IN_PROMPT.format(task=TASKS[0])}]
        text = tokenizer.apply_chat_template([{"role": "user", "content": parts}], tokenize=False) + "ANSWER: "
        spelled = processor.replace_video_token(seen | {"video_metadata": [metadata]}, 0)
        (text,), _ = processor.get_text_with_replacements([text], videos_replacements=[spelled])
        ids = tokenizer(text, return_tensors="pt").input_ids
        kinds = 2 * (ids == stock.config.video_token_id).int()
        expected = digit_logs(stock, tokenizer, input_ids=ids, mm_token_type_ids=kinds, **seen)
        torch.testing.assert_close(curves[0, point], expected, atol=2e-4, rtol=0)
    torch.testing.assert_close(ours([ours.encode(episode)] * 2, TASKS), curves[:, -1], atol=2e-4, rtol=0)
    assert curves.flatten(0, 1).std(dim=0).min() > 2e-3


@torch.no_grad()
def test_smolvlms_curve_is_the_stock_models_too(tiny_vlms):
    ours, episode = model_of(tiny_vlms["smolvlm"], frames=4), make_episode(steps=4)
    stock = transformers.AutoModelForImageTextToText.from_pretrained(tiny_vlms["smolvlm"]).eval()
    for task, curve in zip(TASKS, ours.curves(ours.encode(episode), TASKS), strict=True):
        for count, logs in enumerate(curve, start=1):
            asked, frames = prompt.BUILT_IN_PROMPT.replace("{task}", task), episode.frames["exterior"][:count]
            inputs = ours.turns.inputs(asked, frames, ours.turns.ids(" ANSWER: "))
            torch.testing.assert_close(logs, digit_logs(stock, ours.turns.tokenizer, **inputs), atol=2e-4, rtol=0)


@pytest.mark.parametrize(("steps", "times"), [(1, [0]), (3, [1, 2]), (100, [20, 59, 99])])
def test_the_last_frame_is_always_read(tiny_vlms, steps, times):
    assert model_of(tiny_vlms["qwen3_vl"]).prepare(make_episode(steps=steps)).times * 15 == pytest.approx(times)


@pytest.mark.parametrize(("family", "bf16"), [("qwen3_vl", True), ("llava", False)])
def test_an_added_model_stands_alone_and_its_scores_follow_its_prompt(project, tiny_vlms, tmp_path, family, bf16):
    folder = tiny_vlms.get(family) or str(save_tiny_llava(tmp_path / "llava"))
    project.episodes.add(make_episode())
    (tmp_path / "prompt.txt").write_text(WORDING + "{task}")
    grades = []
    for wording in ("builtin", str(tmp_path / "prompt.txt")):
        card = add_progress(project, ProgressRecipe(folder, prompt=wording, frames=4, image_size=64, bf16=bf16))
        ((_, grade),) = graded(project, progress_scoring(project, None))
        grades.append(grade)
    (trace,) = model_of(project.models.folder / card.name, 4).traces([make_episode()], ["task completion"])[0]

    assert grades[0] != grades[1] and "/" not in card.backbone.base
    assert grades[0].chances == pytest.approx(trace.grade.chances, rel=0.1 if bf16 else 1e-4)


@pytest.mark.parametrize(
    "card",
    [
        f"# Use\n```text\n{WORDING}<INSERT TASK HERE>\n```\n```sh\npip install it\n```",
        f'```python\nPROMPT = f"""{WORDING}{{instruction}}"""\nrun(PROMPT)\n```\n',
        f"\ufeff```\n{WORDING}[task]\n```\n".replace("\n", "\r\n"),
    ],
)
def test_the_exact_prompt_is_read_from_the_card(tmp_path, card):
    (tmp_path / "README.md").write_bytes(card.encode())
    assert prompt.find_prompt(str(tmp_path), None) == WORDING + "{task}"


@pytest.mark.parametrize(
    "card",
    [None, "A fine model.", f"```\n{WORDING}pour the tea\n```", f"```\n{WORDING}<a>\n```\n```\nX{WORDING}<a>\n```"],
)
def test_a_card_without_one_clear_prompt_is_refused_and_nothing_stands_in(tmp_path, card):
    if card:
        (tmp_path / "README.md").write_text(card)
    with pytest.raises(UserError, match="--prompt FILE"):
        prompt.find_prompt(str(tmp_path), None)


@given(st.lists(st.lists(st.floats(1e-6, 0.2), min_size=5, max_size=5), min_size=1, max_size=9))
def test_a_level_has_the_least_absolute_error_and_a_trace_sums_to_the_reward(rows):
    grade, trace = Grade(tuple(rows[-1])), GradedTrace.of(np.arange(len(rows)), np.array(rows))
    costs = [sum(chance * abs(level - true) for true, chance in enumerate(rows[-1], 1)) for level in range(1, 6)]

    assert costs[grade.level - 1] <= min(costs) + 1e-9
    assert trace.total == pytest.approx(np.average([0, 0.25, 0.5, 0.75, 1], weights=rows[-1]), abs=1e-5)
