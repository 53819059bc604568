"""Labels from language models. One that sees describes and validates; any may propose."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np

from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_core.grades import LEVELS, SUCCESS, SURE, Grade
from fpl_learn.language import BadReply, LanguageModel
from fpl_reward.progress.config import plain
from fpl_reward.progress.examples import Example
from fpl_reward.progress.prompt import SCALE
from fpl_reward.progress.recipe import outside_camera

FRAMES = 8
MAX_INSTRUCTION_CHARS = 200
DESCRIBE = """These frames show a robot, from start to end. It was told: {task}
Describe the objects in the scene, what the robot did, and where everything is in the last frame."""
PROPOSE = """A robot was told: {task}
It succeeded. This is what happened: {description}

Progress on an instruction is graded like this:
{scale}

For each grade from 1 to 4, write another instruction for which this very same video would get that grade.
Mention only things in the scene, and keep the style and length of the real instruction.
Reply with four lines, such as "2: INSTRUCTION", and nothing else."""
GRADE = """These frames show a robot, from start to end. It was told: {task}
How much of that has it done by the last frame?
{scale}
Reply with one digit."""
VALIDATE = """These frames show a robot, from start to end. It was told: {task}
Progress by the last frame is graded like this:
{scale}
Is {level} the right grade? Reply yes or no."""


def proposals_in(reply: str, task: str) -> dict[str, int]:
    """Each instruction with its level. One that repeats the real task, or has two levels, is left out."""
    lines = re.findall(r"^[ *#-]*([1-4])[*:.)]+ +(\S.*)$", reply, re.MULTILINE)
    found = [(text.strip().strip('*"“” '), int(level)) for level, text in lines]
    wordings = [plain(task), "", "instruction", *(plain(text) for text, _ in found)]
    kept = {
        text: level for text, level in found if wordings.count(plain(text)) == 1 and len(text) <= MAX_INSTRUCTION_CHARS
    }
    if not kept:
        raise ValueError('expected lines such as "2: INSTRUCTION", each with a new instruction')
    return dict(list(kept.items())[: SUCCESS - 1])


def _a_description(reply: str) -> str:
    if len(reply.split()) < 5:
        raise ValueError("expected a few sentences")
    return reply


class LanguageLabeller:
    cuts = 4
    labels: Literal["model-labelled", "scripted"] = "model-labelled"

    def __init__(self, viewer: LanguageModel, writer: LanguageModel, camera: str | None) -> None:
        self.name = " and ".join(dict.fromkeys([viewer.name, writer.name]))
        self._viewer, self._writer, self._camera = viewer, writer, camera

    def candidates(self, success: Episode, cuts: Sequence[float]) -> Iterator[Example | None]:
        task, name = success.info.task.strip(), success.info.id
        for end_s in cuts:
            frames = self._frames(success.first(end_s))
            level = self._level(frames, task)
            valid = level and self._agrees(frames, task, level)
            yield Example(episode=name, end_s=end_s, task=task, level=level) if level and valid else None
        frames = self._frames(success)
        try:
            description = self._viewer.ask(DESCRIBE.format(task=task), frames, check=_a_description)
            asked = PROPOSE.format(task=task, description=description, scale=SCALE)
            proposals = self._writer.ask(asked, check=partial(proposals_in, task=task))
        except BadReply:
            yield None
            return
        for other, level in proposals.items():
            valid = self._agrees(frames, other, level)
            yield Example(episode=name, task=other, relabelled=True, level=level) if valid else None

    def _frames(self, episode: Episode) -> list[bytes]:
        if (camera := self._camera or outside_camera(episode.info.cameras)) not in episode.frames:
            raise UserError(f'Episode {episode.info.id} has no camera "{camera}". Choose from: {list(episode.frames)}.')
        steps = np.unique(np.linspace(0, len(episode) - 1, FRAMES).round().astype(int))
        return list(episode.take(steps).frames[camera])

    def _level(self, frames: Sequence[bytes], task: str) -> int | None:
        """A cut that looks complete is dropped: it may be, and if not, it would teach a false success."""
        try:
            asked = GRADE.format(task=task, scale=SCALE)
            level = Grade(tuple(self._viewer.probabilities(asked, list(map(str, LEVELS)), frames))).level
        except BadReply:
            return None
        return level if level < SUCCESS else None

    def _agrees(self, frames: Sequence[bytes], task: str, level: int) -> bool:
        try:
            asked = VALIDATE.format(task=task, scale=SCALE, level=level)
            return self._viewer.probabilities(asked, ["Yes", "No"], frames)[0] >= SURE
        except BadReply:
            return False
