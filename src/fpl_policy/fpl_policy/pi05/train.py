"""Fine-tuning π0.5 on a project's episodes, with their scores in the prompt."""

import json
import math
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fpl_core.actions import ACTION_WIDTH
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.frame_cache import FrameCache
from fpl_core.profiles import PolicyAxis
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_core.prompts import conditioned_task
from fpl_learn.checkpoints import CHECKPOINT_FILE
from fpl_learn.lora import add_lora, merge_lora
from fpl_learn.processes import is_main, process_count
from fpl_learn.training import Run, Schedule, fit
from fpl_policy.card import Pi05Config, PolicyCard, Tuning
from fpl_policy.conditioning import Scores, choice_mask, score_table
from fpl_policy.normalisation import Quantiles, Statistics
from fpl_policy.pi05.checkpoint import HORIZON, Checkpoint, has_bfloat16, lower_precision, save_checkpoint
from fpl_policy.pi05.objective import Batches, Objective
from fpl_policy.pi05.policy import Pi05Policy
from fpl_policy.pi05.prompt import arm_state, encode
from fpl_policy.pi05.recipe import WARM_UP_SHARE, Recipe
from fpl_policy.samples import Samples
from fpl_policy.steering_check import check_steering
from fpl_policy.train import new_card, shared_cameras

DROID_CAMERAS = ("exterior", "wrist")
MAX_CAMERAS = 3
WIDEST_ON_A_CPU = 512


class FineTuning:
    """Building one checks all that can be checked before the episodes are scored, which may take long."""

    def __init__(self, project: Project, infos: Sequence[EpisodeInfo], recipe: Recipe, schedule: Schedule) -> None:
        """`schedule.batch_size` is a whole step's, over all processes."""
        self._project, self._infos, self._recipe = project, infos, recipe
        self._schedule = in_pieces(schedule)
        self._base = Checkpoint.open(recipe.base, recipe.tokenizer, recipe.statistics)
        self._cameras = _cameras(infos)
        self._check_prompts(())
        if self._base.config.vlm_config.text_config.hidden_size > WIDEST_ON_A_CPU and not torch.cuda.is_available():
            raise UserError(
                "Fine-tuning π0.5 needs a GPU. Copy the project to a machine with one, or use --model compact."
            )

    def _check_prompts(self, axes: Sequence[PolicyAxis]) -> None:
        """The longest that training can draw: every axis named, every score negative, every bin of three digits."""
        lowest = {axis.slug: min(axis.percentiles[0], 0.0) - 1 for axis in axes}
        tasks = [conditioned_task(task, axes, lowest) for task in {info.task for info in self._infos}]
        encode(self._base.tokenizer, tasks, np.full((len(tasks), ACTION_WIDTH), 255))

    def run(self, name: str, scores: Scores | None) -> PolicyCard:
        """Under torchrun, only the main process stores the policy."""
        project, infos, recipe, base, schedule = self._project, self._infos, self._recipe, self._base, self._schedule
        axes = scores.policy_axes() if scores else ()
        self._check_prompts(axes)
        torch.manual_seed(schedule.seed)
        model = base.load_model()
        choose_weights(model, recipe.tuning, base.from_scratch)
        frames = FrameCache(project, infos, self._cameras, base.image_size)
        samples = Samples(project, infos, score_table(scores, infos), frames, arm_state, choice_mask(scores))
        statistics = base.statistics or Statistics(
            state=Quantiles.of(samples.arm), actions=Quantiles.of(samples.actions)
        )
        config = Pi05Config(
            image_size=base.image_size,
            horizon=HORIZON,
            base=base.name,
            from_scratch=base.from_scratch,
            tuning=recipe.tuning,
            augmented=recipe.augment,
            statistics=statistics,
        )

        folder = self._run_folder(config, scores, schedule)
        if is_main():
            note(f"Logs and checkpoints are in {folder}. After a stop, the same command carries on.")
        draw = partial(Batches(samples, axes, base.tokenizer, statistics).draw, count=schedule.batch_size)
        objective = Objective(model, self._cameras, recipe.augment, recipe.checkpointing)
        try:
            losses = fit(objective, draw, schedule, "Fine-tuning π0.5", Run(folder, shard=recipe.shard))
        except torch.OutOfMemoryError:
            raise UserError(
                "The GPU is out of memory. Use --accumulate 4, --tuning lora or expert, or --shard under torchrun."
            ) from None

        card = new_card(name, config, infos, self._cameras, scores, schedule, losses)
        card = card.model_copy(update={"simulated": card.simulated or base.from_scratch})
        if is_main():
            merge_lora(model)
            steering = check_steering(project, infos, Pi05Policy(card, model, base.tokenizer), schedule.seed)
            save = partial(save_checkpoint, model, base.tokenizer, statistics)
            card = project.models.add(card.model_copy(update={"steering": steering}), save)
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        return card

    def _run_folder(self, config: Pi05Config, scores: Scores | None, schedule: Schedule) -> Path:
        """Named after all that decides the result, so that no run resumes from another's checkpoint."""
        scoring = scores and [[reward.sha256 for reward in scores.rewards], [axis.question for axis, _ in scores.axes]]
        run = [config.model_dump(), schedule.model_dump(), scoring, [info.id for info in self._infos]]
        return self._project.cache / "runs" / f"pi05-{sha256(json.dumps(run).encode()).hexdigest()[:12]}"


def in_pieces(schedule: Schedule) -> Schedule:
    """Share a step's samples between the processes and each one's accumulated batches."""
    pieces = math.ceil(schedule.accumulate / process_count()) * process_count()
    if schedule.batch_size % pieces:
        raise UserError(
            f"A batch of {schedule.batch_size} cannot be cut into {pieces} equal pieces. Change --batch-size."
        )
    warm_up = round(WARM_UP_SHARE * schedule.steps) if schedule.warm_up_steps is None else None
    return schedule.changed(batch_size=schedule.batch_size // pieces, accumulate=pieces, warm_up_steps=warm_up)


def choose_weights(model: Any, tuning: Tuning, from_scratch: bool) -> None:
    """Freeze what `tuning` leaves alone."""
    vlm = model.model.vlm
    if tuning == "expert":
        vlm.requires_grad_(False)
    elif tuning == "lora":
        add_lora(vlm.language_model, rank=16, alpha=16)
        add_lora(model.model.dit, rank=32, alpha=32)
    elif not from_scratch:
        # Prompts touch a few hundred of its 257,152 rows, and training it would take 10 GB.
        vlm.get_input_embeddings().requires_grad_(False)
    if has_bfloat16():
        lower_precision(model)


def _cameras(infos: Sequence[EpisodeInfo]) -> tuple[str, ...]:
    """In the order of pretraining: the wrist comes last."""
    cameras = shared_cameras(infos)
    if set(DROID_CAMERAS) <= set(cameras):
        return DROID_CAMERAS
    if len(cameras) > MAX_CAMERAS:
        raise UserError(f"π0.5 takes up to {MAX_CAMERAS} cameras, not {len(cameras)}. Name two exterior and wrist.")
    return tuple(sorted(cameras, key=lambda camera: "wrist" in camera))
