"""What a card says of a progress model, and what may be asked of one."""

from typing import Literal

from pydantic import Field, PositiveFloat

from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_core.grades import COMPLETION, INSTRUCTION_MARK
from fpl_reward.config import COMPACT, BackboneConfig

MAX_FRAMES = 64


def plain(task: str) -> str:
    """Instructions that differ only in case, spacing or a final stop are the same."""
    return " ".join(task.casefold().replace("_", " ").split()).rstrip(".")


class ProgressConfig(BackboneConfig):
    kind: Literal["progress"] = "progress"
    base: str
    """The word compact, or the vision-language model that it started as."""
    period_s: PositiveFloat = 0.2
    """Between the frames that the compact network reads."""
    frames: int = Field(16, ge=2, le=MAX_FRAMES, multiple_of=2)
    """How many a vision-language model reads, from the first to the last."""
    image_size: int = Field(64, ge=32, le=1024, multiple_of=32)
    questions: tuple[str, ...] = (COMPLETION.question,)
    prompt: str = ""
    """A vision-language model's, with {task} where the instruction goes."""
    tasks: tuple[str, ...] = ()
    """The compact network's instructions. It knows no others."""
    bf16: bool = False

    def knows(self, task: str) -> bool:
        return plain(task) in self.tasks if self.base == COMPACT else bool(plain(task))

    def can_score(self, episode: EpisodeInfo) -> bool:
        return self.can_read(episode) and self.knows(episode.task)

    def instruction(self, question: str, own_task: str) -> str:
        """What `question` asks about, for an episode with that task."""
        task = own_task if question == COMPLETION.question else question.removeprefix(INSTRUCTION_MARK).strip()
        if not plain(task):
            raise UserError('There is no instruction to grade the episode against. Give one: --axis "task: WORDS".')
        if not self.knows(task):
            raise UserError(f'This progress model was not trained on "{task}". ' + choices(plain(task), self.tasks, 4))
        return task
