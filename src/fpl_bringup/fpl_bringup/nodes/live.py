"""The annotation app's hold on a running graph."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from std_srvs.srv import Trigger

from fpl_annotation.live import Contender
from fpl_bringup.nodes.client import Client, connected, failed
from fpl_core import names
from fpl_core.errors import UserError


class LiveRobot:
    def __init__(self, client: Client, time_limit: float) -> None:
        self._client, self._time_limit = client, time_limit
        self.is_running = False

    def run(self, contender: Contender) -> str:
        self.is_running = True
        try:
            result = self._client.run_episode(home=True, time_limit_s=self._time_limit, **contender.model_dump())
        finally:
            self.is_running = False
        if not result.episode or failed(result):
            raise UserError(result.message)
        return str(result.episode)

    def stop(self) -> None:
        self._client.call(Trigger, names.STOP_EPISODE)


@contextmanager
def live_robot(namespace: str, time_limit: float) -> Iterator[LiveRobot]:
    """Closing the app stops a rollout that it started, since its Stop button goes with it."""
    with connected(namespace) as client:
        robot = LiveRobot(client, time_limit)
        try:
            yield robot
        finally:
            if robot.is_running:
                with suppress(UserError):
                    robot.stop()
