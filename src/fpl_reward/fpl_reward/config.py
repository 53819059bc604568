"""What every kind of reward model says about its inputs."""

from pydantic import PositiveFloat

from fpl_core.documents import Document
from fpl_core.episode import EpisodeInfo

COMPACT = "compact"


class BackboneConfig(Document):
    period_s: PositiveFloat
    image_size: int
    cameras: tuple[str, ...]
    questions: tuple[str, ...]

    def can_read(self, episode: EpisodeInfo) -> bool:
        return not set(self.cameras).isdisjoint(episode.cameras)

    def can_score(self, episode: EpisodeInfo) -> bool:
        """On the trained axes."""
        return self.can_read(episode)
