"""The time and memory of a fine-tuning step in each mode, for `pi05_speed`."""

import gc
import time
from functools import partial
from typing import Any, get_args

import numpy as np
import torch
import transformers

from benchmarks.common import scratch_project
from benchmarks.pi05_models import AXES, piece_tokenizer, published_config, random_model
from fpl_core.axes import Axis
from fpl_core.pictures.frame_cache import FrameCache
from fpl_learn.training import best_device, fit
from fpl_policy.card import Tuning
from fpl_policy.normalisation import Quantiles, Statistics
from fpl_policy.pi05.checkpoint import lower_precision
from fpl_policy.pi05.objective import Batches, Objective
from fpl_policy.pi05.prompt import arm_state
from fpl_policy.pi05.recipe import PI05_SCHEDULE
from fpl_policy.pi05.train import DROID_CAMERAS, choose_weights
from fpl_policy.samples import Samples
from fpl_sim.collect import collect

EPISODES = 24
COPIES = 5
"""Of a trained weight, in float32: itself, its gradient, Adam's two moments and its moving average."""


def _objective(model: Any, tuning: Tuning) -> Objective:
    choose_weights(model, tuning, from_scratch=False)
    return Objective(model, DROID_CAMERAS, augmented=True, checkpointing=True)


def state_gb(tuning: Tuning) -> float:
    """Counted for the published size on a GPU. Activations come on top."""
    with torch.device("meta"):
        model = transformers.PI05ForConditionalGeneration(published_config())
        objective = _objective(model, tuning)
    lower_precision(model)
    return sum(weight.nbytes * (COPIES if weight.requires_grad else 1) for weight in objective.parameters()) / 1e9


def _time_steps(config: Any, tuning: Tuning, batches: Batches, seed: int, batch_size: int) -> dict[str, Any]:
    gpu, starts = torch.cuda.is_available(), []
    with best_device():
        objective = _objective(random_model(config, seed), tuning)
    objective.register_forward_pre_hook(lambda *_: starts.append(time.perf_counter()))
    if gpu:
        torch.cuda.reset_peak_memory_stats()
    schedule = PI05_SCHEDULE.changed(steps=20 if gpu else 3, batch_size=batch_size, seed=seed)
    try:
        losses = fit(objective, partial(batches.draw, count=batch_size), schedule, f"Tuning: {tuning}")
    except torch.OutOfMemoryError:
        return {"peak_gb": "out of memory"}
    return {
        "step_s": float(np.median(np.diff(starts[1:]))),
        "peak_gb": torch.cuda.max_memory_allocated() / 1e9 if gpu else None,
        "waiting_share": losses.waiting_share,
    }


def fine_tuning(config: Any, seed: int, batch_size: int) -> dict[str, dict[str, Any]]:
    """Batches come from bags through the frame cache, as in `fpl policy train`. The scores are random."""
    unmeasured = dict.fromkeys(("step_s", "peak_gb", "waiting_share"))
    figures: dict[str, dict[str, Any]] = {mode: {"state_gb": state_gb(mode), **unmeasured} for mode in get_args(Tuning)}
    if not batch_size:
        return figures
    with scratch_project() as project:
        collect(project, EPISODES, seed)
        infos, z = project.episodes.infos(), np.random.default_rng(seed).normal(size=(EPISODES, len(AXES)))
        frames = FrameCache(project, infos, DROID_CAMERAS, config.vlm_config.vision_config.image_size)
        samples = Samples(project, infos, z, frames, arm_state)
        statistics = Statistics(state=Quantiles.of(samples.arm), actions=Quantiles.of(samples.actions))
        batches = Batches(samples, [Axis.from_wording(axis) for axis in AXES], piece_tokenizer(), statistics)
        for mode in get_args(Tuning):
            gc.collect()
            torch.cuda.empty_cache()
            figures[mode] |= _time_steps(config, mode, batches, seed, batch_size)
    return figures
