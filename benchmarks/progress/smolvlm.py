"""SmolVLM2, untuned, as a progress model: the cost of a curve, and what it makes of real clips."""

import csv
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForImageTextToText, BatchFeature

from benchmarks.tiny_models import SMOLVLM, has_fast_bf16
from fpl_core.episode import Episode
from fpl_core.pictures.images import decode_jpeg, encode_jpeg
from fpl_core.project import Project
from fpl_core.readers.recording import read_recording
from fpl_learn.language.loading import load_pretrained
from fpl_reward.progress.recipe import ProgressRecipe, new_model
from fpl_reward.progress.vlm import VlmProgress

POINTS, CURVE_PIXELS = 16, 192
CLIP_FRAMES, CLIP_PIXELS = 4, 512
"""Few frames at the model's own size. It hardly recognises a scene in smaller ones."""
ANSWER_TOKENS = 5
"""The length of "ANSWER: 3". The baseline stops there, or sooner at the end of its reply."""


def _smolvlm(frames: int, image_size: int) -> VlmProgress:
    recipe = ProgressRecipe(SMOLVLM, prompt="builtin", frames=frames, image_size=image_size, bf16=has_fast_bf16())
    model = new_model(recipe, [])
    assert isinstance(model, VlmProgress)
    return model


@torch.no_grad()
def curve_figures(episode: Episode) -> dict[str, float]:
    """From JPEG frames to 16 answers. The baseline is the stock model's `generate`, at the same size and precision."""
    ours = _smolvlm(POINTS, CURVE_PIXELS)
    stock = load_pretrained(AutoModelForImageTextToText, SMOLVLM, ours.model.dtype).to(ours.model.device)
    sampled = episode.take(np.linspace(0, len(episode) - 1, POINTS).round().astype(int))
    frames = [
        encode_jpeg(decode_jpeg(each).resize((CURVE_PIXELS, CURVE_PIXELS))) for each in sampled.frames["exterior"]
    ]
    video, prompt = replace(sampled, frames={"exterior": frames}), ours.config.prompt.format(task=episode.info.task)

    def generate(count: int) -> None:
        inputs = BatchFeature(ours.turns.inputs(prompt, frames[:count])).to(stock.device, stock.dtype)
        stock.generate(**inputs, max_new_tokens=ANSWER_TOKENS, do_sample=False, eos_token_id=ours.turns.end)

    generate(1)
    ours.traces([video.take(np.arange(2))], ["task completion"])
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    start = clock()
    ((trace,),) = ours.traces([video], ["task completion"])
    middle = clock()
    for count in range(1, len(trace.times) + 1):
        generate(count)
    return {"one_pass_s": middle - start, "generating_s": clock() - middle}


def clip_figures(project: Project, folder: Path) -> dict[str, Any]:
    """A success should outscore a worse attempt at its task, its own first quarter, and itself under another task."""
    with (folder / "clips.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    model, tasks = _smolvlm(CLIP_FRAMES, CLIP_PIXELS), list(dict.fromkeys(row["task"] for row in rows))
    own, beats_quarter, beats_other_task = {}, [], []
    for row in rows:
        video, task = model.encode(read_recording(folder / row["file"], project)), row["task"]
        (grade,) = model.grades([video], [task])
        own[task, row["outcome"]] = grade
        if row["outcome"] == "success":
            other = tasks[(tasks.index(task) + len(tasks) // 2) % len(tasks)]
            quarter, swapped = model.grades([video.part(slice(len(video.times) // 4)), video], [task, other])
            beats_quarter.append(grade.score > quarter.score)
            beats_other_task.append(grade.score > swapped.score)
    worse = {key: grade for key, grade in own.items() if key[1] != "success"}
    beats_worse = [own[task, "success"].score > g.score for (task, _), g in worse.items() if (task, "success") in own]
    wins = {"worse_attempt": beats_worse, "first_quarter": beats_quarter, "other_task": beats_other_task}
    return {
        "clips": len(rows),
        "mean_score": {
            outcome: fmean(grade.score for (_, its), grade in own.items() if its == outcome)
            for outcome in sorted({row["outcome"] for row in rows})
        },
        "levels": {str(level): sum(grade.level == level for grade in own.values()) for level in range(1, 6)},
        "success_beats": {name: f"{sum(found)} of {len(found)}" for name, found in wins.items()},
        "mean_confidence": fmean(grade.confidence for grade in own.values()),
        "answered_1_to_5": fmean(grade.answered for grade in own.values()),
    }
