"""The reward node: the score service and, on request, live scores."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, lru_cache, partial

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from fpl_core import names
from fpl_core.cell.tracking import Tracking
from fpl_core.errors import UserError, reason_for
from fpl_core.nodes.base import OK, WARN, Health, ProjectNode, run
from fpl_core.nodes.convert import score_to_message, to_stamp
from fpl_core.nodes.poses import follow_poses
from fpl_core.nodes.streams import follow
from fpl_core.steps import Step
from fpl_core.store.rewards import find_reward
from fpl_msgs.msg import Scores
from fpl_msgs.srv import ScoreEpisode
from fpl_reward.live import LiveScores
from fpl_reward.routing import score_axes
from fpl_reward.scoring import Scoring

NICENESS = 10
"""Scoring must never take time from the nodes that move the arm."""


class RewardNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_reward")
        self._model = self.setting(
            "reward", "", "A reward model of the project; empty for the newest that has the axis"
        )
        self._load, self._loading = lru_cache(maxsize=3)(partial(Scoring, self.project)), threading.Lock()
        if self._model:
            self._scoring("")
        self._live_scores = self.create_publisher(Scores, names.LIVE_SCORES, 10)
        self._worker = ThreadPoolExecutor(1)
        self._scored: Future[None] = self._worker.submit(lambda: None)
        self._streams: list[object] = []
        self._problem = ""
        if self.declare_parameter("live", False, ParameterDescriptor(description="Score running episodes")).value:
            self._go_live(True)
        self.add_on_set_parameters_callback(self._on_set)
        self.create_service(ScoreEpisode, names.SCORE, self.threaded(self._on_score), callback_group=self.overlapping)

    @cached_property
    def _tracking(self) -> Tracking:
        """The objects are followed from when live scores are first asked for."""
        follow_poses(self, tracking := Tracking(self.robot.pose_topics, self.robot.arm.base_frame))
        return tracking

    def _scoring(self, model: str) -> Scoring:
        with self._loading:
            return self._load(find_reward(self.project.models, model or self._model))

    def _on_score(self, request: ScoreEpisode.Request, reply: ScoreEpisode.Response) -> ScoreEpisode.Response:
        try:
            model = request.model or self._model
            scores = score_axes(self.project, self._scoring, model, [request.episode], request.axes)
            reply.scores = [score_to_message(score) for score in scores]
        except (UserError, OSError) as error:
            reply.error_code, reply.error_msg = reply.BAD_REQUEST, str(error)
        except ImportError as error:
            reply.error_code, reply.error_msg = reply.FAILED, reason_for(error)
        except Exception as error:  # One request, however it fails, must not end the service for everyone.
            reply.error_code, reply.error_msg = reply.FAILED, repr(error)
        return reply

    def _on_set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "live":
                    self._go_live(parameter.value)
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _go_live(self, live: bool) -> None:
        while self._streams:
            self.destroy_subscription(self._streams.pop())
        if live:
            scoring = self._scoring("")
            scores = LiveScores(scoring, self.robot, self._tracking)
            self._scored = self._worker.submit(scoring.warm_up)
            self._streams = follow(self, scores.on_frame, partial(self._on_step, scores))

    def _on_step(self, live: LiveScores, step: Step) -> None:
        if live.on_step(step) and self._scored.done():
            self._problem = str(self._scored.exception() or "")
            self._scored = self._worker.submit(self._publish, live)

    def _publish(self, live: LiveScores) -> None:
        if scores := live.scores():
            messages = [score_to_message(score) for score in scores]
            self._live_scores.publish(Scores(stamp=to_stamp(time.time()), episode=scores[0].episode, scores=messages))

    def health(self) -> Health:
        try:
            name = find_reward(self.project.models, self._model)
        except UserError as error:
            return WARN, str(error)
        problem = self._problem or (self._streams and self._tracking.problem(time.time()))
        return (WARN, f"live scores fail: {problem}") if problem else (OK, name)


def main() -> None:
    os.nice(NICENESS)
    run(RewardNode)


if __name__ == "__main__":
    main()
