"""A progress model that trains in seconds on a CPU. It reads pictures only: a pose is no proof of success."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from fpl_core.episode import latest_at
from fpl_core.grades import LEVELS, SUCCESS
from fpl_core.judgement import Clip
from fpl_learn.encoders import KEYPOINTS, Keypoints, Standardiser
from fpl_learn.sentences import SENTENCE_WIDTH, Sentences
from fpl_reward.backbone import Encoded
from fpl_reward.compact import disturbed
from fpl_reward.progress.config import ProgressConfig, plain
from fpl_reward.progress.examples import Example
from fpl_reward.progress.model import Batch, ProgressModel

WIDTH = 128
BLINDNESS = 0.15
"""In training, the chance that one of several cameras is left out."""
SWAPPED, SPOILED_COPIES, SPOILED_WEIGHT, SPOILED_LEVEL = 0.2, 4, 0.5, 3


class CompactProgress(ProgressModel):
    """A prefix is judged by its last moment, so neither its length nor the path taken can give the level away."""

    def __init__(self, config: ProgressConfig) -> None:
        super().__init__()
        self.config = config
        self.eyes = nn.ModuleList(Keypoints(config.image_size) for _ in config.cameras)
        self.sentences, self.word_scale = Sentences(config.tasks), Standardiser(SENTENCE_WIDTH)
        self.describe = nn.Sequential(nn.Linear(Keypoints.WIDTH * len(config.cameras), WIDTH), nn.GELU())
        self.attend = nn.Linear(SENTENCE_WIDTH, 2 * WIDTH)
        self.judge = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Dropout(0.1), nn.Linear(WIDTH, len(LEVELS)))

    def learn_words(self) -> None:
        """Instructions that differ in one word lie close together, so they are spread out."""
        self.sentences.learn()
        self.word_scale.learn(self.sentences.known)

    def encoding(self) -> str:
        return self.config.model_dump_json(include={"kind", "period_s", "image_size", "cameras"})

    def clip_of(self, example: Example) -> Clip:
        return example.episode, None

    def video_of(self, example: Example, encoded: Encoded) -> Encoded:
        return encoded.part(slice(int(latest_at(encoded.times, np.array(example.end_s or np.inf))) + 1))

    def curves(self, video: Encoded, tasks: Sequence[str]) -> torch.Tensor:
        moments = [video.part(slice(step + 1)) for step in range(len(video.times))]
        return self._judge(self._look(moments), self._words(tasks)[:, None])

    def forward(self, videos: Sequence[Encoded], tasks: Sequence[str]) -> torch.Tensor:
        return self._judge(self._look(videos), self._words(tasks))

    def loss(self, batch: Batch) -> torch.Tensor:
        """No success shows an empty hand over the goal, so the hand's place alone would pass for success.

        Against that, a success in which some keypoints are swapped for those of an early moment must not get a 5.
        """
        seen, words = self._look(batch.videos), self._words(batch.tasks)
        levels = torch.tensor(batch.levels, device=seen.device)
        loss = nn.functional.nll_loss(self._judge(seen, words), levels - 1)
        done, early = levels == SUCCESS, seen[levels <= 2]
        if not (done.any() and len(early)):
            return loss
        whole = seen[done].repeat(SPOILED_COPIES, 1)
        swapped = torch.rand(len(whole), len(self.eyes), KEYPOINTS, device=seen.device) < SWAPPED
        columns = torch.cat([swapped.repeat_interleave(2, dim=-1), swapped], dim=-1).flatten(1)
        spoiled = torch.where(columns & (whole != 0), early[torch.randint(len(early), (len(whole),))], whole)
        logs = self._judge(spoiled, words[done].repeat(SPOILED_COPIES, 1))
        return loss - SPOILED_WEIGHT * done.float().mean() * logs[:, SPOILED_LEVEL - 1].mean()

    def _words(self, tasks: Sequence[str]) -> torch.Tensor:
        rows = {task: row for row, task in enumerate(dict.fromkeys(tasks))}
        return self.attend(self.word_scale(self.sentences(list(map(plain, rows)))))[[rows[task] for task in tasks]]

    def _judge(self, seen: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        gain, offset = words.chunk(2, dim=-1)
        return self.judge(self.describe(seen) * (1 + gain) + offset).log_softmax(dim=-1)

    def _look(self, videos: Sequence[Encoded]) -> torch.Tensor:
        """Keypoints of each video's last moment; zeros for a camera that it lacks."""
        device, count = self.attend.weight.device, len(videos)
        shown = np.array([[camera in video.cameras for camera in self.config.cameras] for video in videos])
        pictures = np.zeros((*shown.shape, *videos[0].vision.shape[2:]), np.uint8)
        pictures[shown] = np.concatenate([video.vision[-1] for video in videos])
        if self.training:
            kept = shown & (torch.rand(shown.shape, device=device).cpu().numpy() >= BLINDNESS)
            shown = np.where(kept.any(axis=1, keepdims=True), kept, shown)
        by_camera = zip(self.eyes, torch.from_numpy(pictures).to(device).unbind(dim=1), strict=True)
        found = [disturbed(eye, each, np.ones(count, int)) if self.training else eye(each) for eye, each in by_camera]
        return (torch.stack(found, dim=1) * torch.from_numpy(shown).to(device)[..., None]).flatten(1)
