"""Subscribing to someone else's topic, whatever type and quality of service it turns out to have."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from fpl_core.errors import choices

LOOK_AGAIN_S = 0.25


class MatchedSubscription:
    """Reliable only if every publisher is: best effort loses large frames, and a mismatch loses them all."""

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: Mapping[str, Any],
        receive: Callable[[str, Any], None],
        depth: int,
        raw: bool = False,
    ) -> None:
        self._node, self._topic, self._kinds = node, node.resolve_topic_name(topic), kinds
        self._receive, self._depth, self._raw = receive, depth, raw
        self._matched: tuple[str, ReliabilityPolicy] | None = None
        self._subscription, self.reliable = None, False
        self.problem = f"nothing publishes on {self._topic}"
        node.create_timer(LOOK_AGAIN_S, self._look)

    def _look(self) -> None:
        found = self._node.get_publishers_info_by_topic(self._topic)
        publishers = [publisher for publisher in found if publisher.topic_type in self._kinds]
        if not publishers:
            self.problem = f"nothing publishes on {self._topic}"
            if found:
                self.problem = f"{self._topic} is a {found[0].topic_type}. " + choices("", self._kinds)
            return
        reliable = all(publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE for publisher in publishers)
        kind, reliability = publishers[-1].topic_type, ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"]
        self.problem, self.reliable = "", reliable
        if self._matched != (kind, reliability):
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            self._matched = kind, reliability
            self._subscription = self._node.create_subscription(
                self._kinds[kind],
                self._topic,
                lambda message: self._receive(kind, message),
                QoSProfile(depth=self._depth, reliability=reliability),
                raw=self._raw,
            )
