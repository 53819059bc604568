"""Training samples for a policy: a moment of an episode, and the actions that followed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.actions import DROID
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.frame_cache import FrameCache
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_policy.balance import episode_weights
from fpl_policy.conditioning import training_targets
from fpl_policy.retiming import missing_speeds, retimed

LATE_FRAME_SHARE = 0.3
"""Live frames are up to a tick older than the joint state, so some training frames are too."""


def check_action_space(acted: Sequence[EpisodeInfo]) -> None:
    if odd := next((info for info in acted if info.action_space != DROID), None):
        raise UserError(f"Episode {odd.id} has {odd.action_space} actions, and policies here learn {DROID}.")


@dataclass(frozen=True, slots=True)
class Situations:
    """A batch of what a policy is given."""

    pictures: np.ndarray
    """uint8 (batch, cameras, size, size, 3), or what `Samples.replace_pictures` made of them."""
    arm: np.ndarray
    targets: np.ndarray
    tasks: Sequence[str]


class Samples:
    def __init__(
        self,
        project: Project,
        infos: Sequence[EpisodeInfo],
        z: np.ndarray,
        frames: FrameCache,
        describe_arm: Callable[[np.ndarray, np.ndarray], np.ndarray],
        choices: Sequence[bool] = (),
    ) -> None:
        arm, actions = [], []
        for info in track(infos, "Reading episodes"):
            episode = project.episodes.load(info.id)
            assert episode.joints is not None and episode.gripper is not None and episode.actions is not None
            arm.append(describe_arm(episode.joints, episode.gripper))
            actions.append(episode.actions.astype(np.float32))
        self._frames, self._z, self._tasks = frames, z, [info.task for info in infos]
        self._choices, self._weights = choices, episode_weights(z, choices, [bool(info.targets) for info in infos])
        self._seen: np.ndarray | None = None
        self.arm, self.actions = np.concatenate(arm), np.concatenate(actions)
        self._recorded = self._lengths = np.array([len(rows) for rows in actions])
        self._firsts = self._starts = np.cumsum(self._lengths) - self._lengths
        # For each episode and each row of `actions`: the recorded episode and step that it shows.
        self._originals = np.arange(len(infos))
        self._steps = np.concatenate([np.arange(length) for length in self._lengths])

    def add_missing_speeds(self, rng: np.random.Generator) -> int:
        """Returns how many retimed copies it made."""
        recorded = np.split(self.actions, self._starts[1:])
        copies = [
            (episode, z, *copy)
            for episode, length, z in missing_speeds(self._z, self._choices, self._lengths, rng)
            if (copy := retimed(recorded[episode], length))
        ]
        if copies:
            episodes, scores, steps, actions = zip(*copies, strict=True)
            self._originals, self._z = np.append(self._originals, episodes), np.vstack([self._z, *scores])
            self._steps, self.actions = np.concatenate([self._steps, *steps]), np.vstack([self.actions, *actions])
            self._lengths = np.append(self._lengths, [len(each) for each in steps])
            self._starts = np.cumsum(self._lengths) - self._lengths
        return len(copies)

    def replace_pictures(self, see: Callable[[np.ndarray], np.ndarray]) -> None:
        episodes = (self._frames.take([index] * steps, range(steps)) for index, steps in enumerate(self._recorded))
        self._seen = np.concatenate([see(pictures) for pictures in episodes])

    def draw(
        self, rng: np.random.Generator, count: int, horizon: int, choices: Sequence[bool] = ()
    ) -> tuple[Situations, np.ndarray]:
        """An episode's length does not count, or slow ones would crowd out the fast."""
        weights = self._weights[self._originals]
        episodes = rng.choice(len(weights), count, p=weights / weights.sum() if weights.min() < 1 else None)
        lengths, starts, originals = self._lengths[episodes], self._starts[episodes], self._originals[episodes]
        steps, firsts = rng.integers(lengths), self._firsts[originals]
        seen = self._steps[starts + np.maximum(steps - (rng.random(count) < LATE_FRAME_SHARE), 0)]
        situations = Situations(
            self._frames.take(originals, seen) if self._seen is None else self._seen[firsts + seen],
            self.arm[firsts + self._steps[starts + steps]],
            training_targets(self._z[episodes], rng, choices),
            [self._tasks[episode] for episode in originals],
        )
        ahead = steps[:, None] + np.arange(horizon)
        chunks = self.actions[starts[:, None] + np.minimum(ahead, lengths[:, None] - 1)]
        chunks[ahead >= lengths[:, None], :-1] = 0  # After its end, an episode stands still.
        return situations, chunks
