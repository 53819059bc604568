"""What every kind of reward model says about its inputs."""

from pydantic import PositiveFloat

from fpl_core.documents import Document
from fpl_core.episode import EpisodeInfo


class BackboneConfig(Document):
    period_s: PositiveFloat
    image_size: int
    cameras: tuple[str, ...]
    questions: tuple[str, ...]

    def can_read(self, episode: EpisodeInfo) -> bool:
        return not set(self.cameras).isdisjoint(episode.cameras)
