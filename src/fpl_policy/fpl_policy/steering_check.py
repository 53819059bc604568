"""Whether a policy listens to its targets. Fine-tuned policies often do not."""

from collections.abc import Sequence

import numpy as np

from fpl_core.actions import EXECUTED_STEPS, Observation
from fpl_core.episode import EpisodeInfo
from fpl_core.interfaces import Policy
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_policy.card import Response

MOMENTS = 32
LOW, HIGH = 10, 90


def check_steering(project: Project, infos: Sequence[EpisodeInfo], policy: Policy, seed: int) -> dict[str, Response]:
    """Ask for each axis alone, without guidance, at moments spread from the start of an episode to its end."""
    if not policy.spec.axes:
        return {}
    rng = np.random.default_rng(seed)

    def act(seen: Observation, axis: str, target: float, noise: int) -> np.ndarray:
        policy.reset(noise)
        return policy.act(seen, {axis: target}, 1.0)[:EXECUTED_STEPS]

    recorded, changes = [], []
    for moment in track(range(MOMENTS), "Checking the steering"):
        episode = project.episodes.load(infos[int(rng.integers(len(infos)))].id)
        assert episode.joints is not None and episode.gripper is not None and episode.actions is not None
        step, (one, another) = moment * len(episode) // MOMENTS, rng.integers(2**31, size=2).tolist()
        frames = {camera: episode.frames[camera][step] for camera in policy.spec.cameras}
        seen = Observation(episode.info.task, frames, episode.joints[step], float(episode.gripper[step]))
        recorded.append(episode.actions)
        for axis in policy.spec.axes:
            low, high = axis.percentiles[LOW], axis.percentiles[HIGH]
            others = [act(seen, axis.slug, low, one), act(seen, axis.slug, high, another)]
            changes.append(others - act(seen, axis.slug, high, one))
    scaled = np.array(changes) / np.maximum(np.concatenate(recorded).std(axis=0), 0.02)
    sizes = np.sqrt(np.square(scaled).reshape(MOMENTS, len(policy.spec.axes), 2, -1).mean(axis=(0, 3)))
    return {
        axis.slug: Response(to_target=to_target, to_noise=to_noise)
        for axis, (to_target, to_noise) in zip(policy.spec.axes, sizes.tolist(), strict=True)
    }
