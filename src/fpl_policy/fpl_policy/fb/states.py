"""A project's episodes as rows of states: the arm's, and with an encoder what the cameras see."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import torch

from fpl_core.actions import RATE_HZ
from fpl_core.episode import Episode, EpisodeInfo, grid, latest_at, steps_within
from fpl_core.errors import UserError
from fpl_core.judgement import Span
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_core.store.files import write_whole
from fpl_learn.encoders import arm_features
from fpl_learn.frames import prepare_frames
from fpl_learn.training import best_device
from fpl_policy.fb.experience import Transitions
from fpl_policy.fb.eyes import AT_ONCE, COMPONENTS, Eyes
from fpl_policy.fb.model import STRIDE
from fpl_policy.normalisation import Quantiles

CACHE_FOLDER = "fb-features-1"
SAMPLED_EPISODES, SAMPLED_STEPS = 128, 4
GAP_S = 0.25
"""What happened during a longer silence is not the doing of the action before it."""


@dataclass(frozen=True, slots=True)
class Track:
    """One episode."""

    info: EpisodeInfo
    times: np.ndarray
    states: np.ndarray
    actions: np.ndarray | None

    def clip(self, span: Span | None) -> np.ndarray:
        return self.states[steps_within(self.times, *(span or (0.0, np.inf)))]

    def runs(self) -> Iterator[np.ndarray]:
        """The steps of each stretch without a gap, at the robot's rate."""
        for steps in np.split(np.arange(len(self.times)), np.flatnonzero(np.diff(self.times) > GAP_S) + 1):
            times = self.times[steps] - self.times[steps[0]]
            yield steps[latest_at(times - np.diff(times, prepend=0) / 2, grid(times[-1], 1 / RATE_HZ))]


def with_cameras(infos: Sequence[EpisodeInfo], cameras: Sequence[str]) -> list[EpisodeInfo]:
    return [info for info in infos if set(cameras) <= set(info.cameras)]


def read_tracks(project: Project, infos: Sequence[EpisodeInfo], eyes: Eyes | None) -> dict[str, Track]:
    """Episodes that lack joints, the gripper or one of the encoder's cameras are left out."""
    tracks = {}
    for info in track(with_cameras(infos, eyes.vision.cameras if eyes else ()), "Reading episodes"):
        episode = project.episodes.load(info.id)
        if episode.joints is not None and episode.gripper is not None:
            states = arm_features(episode.joints, episode.gripper)
            states = np.hstack([states, _seen(project, episode, eyes)]) if eyes else states
            tracks[info.id] = Track(info, episode.times, states, episode.actions)
    return tracks


def _frames(episode: Episode, steps: np.ndarray, eyes: Eyes) -> np.ndarray:
    return prepare_frames(episode.take(steps), eyes.vision.cameras, eyes.vision.image_size)


def _seen(project: Project, episode: Episode, eyes: Eyes) -> np.ndarray:
    """Cached, since encoding takes far longer than the search that follows it."""
    key = eyes.centre.cpu().numpy().tobytes() + episode.info.model_dump_json().encode()
    path = project.cache / CACHE_FOLDER / f"{sha256(key).hexdigest()[:24]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path).reshape(len(episode), COMPONENTS)
    pieces = np.array_split(np.arange(len(episode)), -(-len(episode) // AT_ONCE))
    seen = np.concatenate([eyes.to(best_device()).see(_frames(episode, steps, eyes)) for steps in pieces])
    np.save(buffer := io.BytesIO(), seen)
    path.parent.mkdir(exist_ok=True)
    write_whole(path, buffer.getvalue())
    return seen


def fit_eyes(project: Project, infos: Sequence[EpisodeInfo], eyes: Eyes, seed: int) -> None:
    rng, features = np.random.default_rng(seed), []
    for index in track(rng.permutation(len(infos))[:SAMPLED_EPISODES], "Sampling image features"):
        episode = project.episodes.load(infos[index].id)
        steps = np.unique(rng.integers(len(episode), size=SAMPLED_STEPS))
        features.append(eyes.to(best_device()).features(_frames(episode, steps, eyes)))
    eyes.learn(torch.cat(features))


def transitions_of(tracks: Sequence[Track], scale: Quantiles) -> Transitions:
    runs = [
        (each.states[steps], scale.normalise(each.actions[steps]).clip(-1, 1))
        for each in tracks
        if each.actions is not None
        for steps in each.runs()
        if len(steps) >= 2 * STRIDE
    ]
    if not runs:
        raise UserError(f"No episode has {2 * STRIDE} steps in a row at {RATE_HZ} Hz. Record longer ones.")
    return Transitions.of([states for states, _ in runs], [actions for _, actions in runs], STRIDE)
