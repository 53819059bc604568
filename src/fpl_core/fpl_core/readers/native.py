"""An episode of another project, with or without its `episode.json`."""

from functools import cached_property

from fpl_core.actions import ARM_JOINTS
from fpl_core.bags.episode_bag import ACTIONS, JOINTS, STATE, camera_topic, read_episode
from fpl_core.bags.messages import JOINT_STATE
from fpl_core.documents import parse, read_json
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.readers.bag import BagSource
from fpl_core.readers.source import Span, within
from fpl_core.store.episodes import INFO_FILE


class AnyBag(BagSource):
    """A bag that we wrote is read step for step, as its project would read it."""

    @cached_property
    def _stored(self) -> EpisodeInfo | None:
        return read_json(EpisodeInfo, self.path / INFO_FILE) if (self.path / INFO_FILE).exists() else None

    def recording(self) -> str:
        return self._stored.recording if self._stored else super().recording()

    def info(self, default_task: str, span: Span | None = None) -> EpisodeInfo:
        if not self._stored:
            return super().info(default_task, span)
        named = super().info(self._stored.task, span)
        part = {"id": named.id, "span": span, "truth": None, "outcome": None} if span else {}
        return self._stored.model_copy(update={"task": named.task, **part})

    def preview(self, info: EpisodeInfo) -> Episode:
        if self._stored:
            episode = read_episode(self.path, info)
            return episode if info.id == self._stored.id else within(episode)
        states = self.survey.values(JOINT_STATE)
        if not {JOINTS, ACTIONS} <= states.keys() or self.survey.bag.cut:
            return super().preview(info)
        words = [topic.split("/")[-2] for topic in self.survey.pictures() if "/" in topic]
        facts = {
            "cameras": [word for word in words if camera_topic(word) in self.survey.streams],
            "joint_names": states[JOINTS].joints[:ARM_JOINTS],
            "state_names": states[STATE].joints if STATE in states else (),
            "action_space": states[ACTIONS].message(0).header.frame_id,
        }
        return within(read_episode(self.path, parse(EpisodeInfo, info.model_dump() | facts, self.path)))

    def read(self, info: EpisodeInfo) -> Episode:
        return self.preview(info) if self._stored else super().read(info)
