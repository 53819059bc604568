"""The replay node: an episode and its scores, for RViz or Foxglove. All its topics are under replay/."""

import time
from dataclasses import replace

import numpy as np
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Float64

from fpl_core.axes import AxisScore, Trace
from fpl_core.episode import SAME_TIME
from fpl_core.errors import UserError, reason_for
from fpl_core.nodes.base import OK, Health, ProjectNode, run
from fpl_core.nodes.convert import floats, jpeg_to_message, score_to_message, to_stamp
from fpl_core.readers.recording import find_episode
from fpl_msgs.msg import Scores
from fpl_reward.scoring import Scoring

PAUSE_S = 1.0


class ReplayNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_replay")
        self._episode = episode = find_episode(
            self.project, self.setting("bag", "", "An episode's id, or a bag's path")
        )
        self._rate = self.setting("rate", 1.0, "Playback speed")
        if not 0.01 <= self._rate <= 100:
            raise UserError(f"The rate must be from 0.01 to 100; got {self._rate}.")
        self._scores = self._score(self.setting("reward", "", "A reward model of the project; empty for the newest"))
        self._cameras = {
            c: self.create_publisher(CompressedImage, f"replay/{c}/compressed", 10) for c in episode.frames
        }
        self._joints = self.create_publisher(JointState, "replay/joint_states", 10)
        self._all_scores = self.create_publisher(Scores, "replay/scores", 10)
        self._totals = [self.create_publisher(Float64, f"replay/score_{s.axis}", 10) for s in self._scores]
        self._start, self._next = time.monotonic() + PAUSE_S, 0
        self.create_timer(0.01, self._play)

    def _score(self, model: str) -> list[AxisScore]:
        if not model and not self.project.models.names("reward"):
            self.get_logger().warning("Replaying without scores. Train a reward model with `fpl reward train`.")
            return []
        try:
            return Scoring(self.project, model).score([self._episode])
        except ImportError as error:
            self.get_logger().warning(f"Replaying without scores. {reason_for(error)}")
            return []

    def _play(self) -> None:
        """Over and over, so that a viewer may join at any time."""
        times = self._episode.times
        reached = int(np.searchsorted(times, (time.monotonic() - self._start) * self._rate, side="right"))
        if reached > self._next:
            self._publish(reached - 1)
            self._next = reached
        if self._next == len(times):
            self._start, self._next = time.monotonic() + PAUSE_S, 0

    def _publish(self, step: int) -> None:
        episode, now = self._episode, time.time()
        for camera, publisher in self._cameras.items():
            publisher.publish(jpeg_to_message(episode.frames[camera][step], camera, now))
        if episode.joints is not None:
            state = JointState(name=episode.info.joint_names, position=floats(episode.joints[step]))
            state.header.stamp = to_stamp(now)
            self._joints.publish(state)
        so_far = [_until(score, episode.times[step]) for score in self._scores]
        for publisher, score in zip(self._totals, so_far, strict=True):
            publisher.publish(Float64(data=score.raw))
        if so_far:
            messages = [score_to_message(score) for score in so_far]
            self._all_scores.publish(Scores(stamp=to_stamp(now), episode=episode.info.id, scores=messages))

    def health(self) -> Health:
        return OK, f"replaying {self._episode.info.id}"


def _until(score: AxisScore, seconds: float) -> AxisScore:
    """The trace so far. Its z-score stays the whole episode's."""
    seen = score.trace.times <= seconds + SAME_TIME
    return replace(score, trace=Trace(score.trace.times[seen], score.trace.values[seen]))


def main() -> None:
    run(ReplayNode)


if __name__ == "__main__":
    main()
