"""The episode runner: homes, starts the policy, the recorder and the executor, and ends all three together."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from rclpy.action import ActionServer, CancelResponse
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from fpl_core import names
from fpl_core.errors import UserError
from fpl_core.nodes.base import OK, Health, ProjectNode, run
from fpl_core.nodes.calls import call
from fpl_core.store.files import unique_name
from fpl_msgs.action import RunEpisode
from fpl_msgs.msg import ExecutorState, Outcome, PolicyStatus, RecorderStatus
from fpl_msgs.srv import Arm, KeepRecording, PreparePolicy, StartRecording
from fpl_robot.control import check_policy, check_time_limit
from fpl_robot.nodes.recovery import Recovery

Result: TypeAlias = RunEpisode.Result
DEFAULT_TIME_LIMIT_S = 40.0
POLICY_LOADING_S = 300.0
SILENCE_S = 1.5
"""After this long without a word, the executor or the recorder is taken to be dead."""
PEERS = {ExecutorState: "fpl_executor", PolicyStatus: "fpl_policy", RecorderStatus: "fpl_recorder"}
PEERS_S = 10.0
CODES = {"time_limit": Result.TIME_LIMIT, "stopped": Result.STOPPED, "fault": Result.FAULT}


class _Ended(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.code, self.message = code, message


class EpisodeNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_episode")
        services = {
            names.PREPARE_POLICY: PreparePolicy,
            names.ARM: Arm,
            names.DISARM: Trigger,
            names.CLEAR_FAULT: Trigger,
            names.START_RECORDING: StartRecording,
            names.KEEP_RECORDING: KeepRecording,
        }
        self._peers = {name: self.create_client(kind, name) for name, kind in services.items()}
        self._recovery = Recovery(self)
        self._latest: dict[type, tuple[Any, float]] = {}
        self._news, self._stop_asked, self._busy = threading.Event(), threading.Event(), threading.Lock()
        topics = {
            ExecutorState: names.EXECUTOR_STATE,
            RecorderStatus: names.RECORDER_STATUS,
            Outcome: names.OUTCOME,
            PolicyStatus: names.POLICY_STATUS,
        }
        for kind, topic in topics.items():
            self.create_subscription(kind, topic, self._hear, 10)
        heartbeat = self.create_publisher(Empty, names.RUNNER_HEARTBEAT, 1)
        self.create_timer(0.1, lambda: heartbeat.publish(Empty()))
        self.offer(Trigger, names.STOP_EPISODE, self._stop, slow=True)
        self.offer(Trigger, names.RECOVER, self._recover, slow=True)
        self._server = ActionServer(
            self,
            RunEpisode,
            names.RUN_EPISODE,
            self.threaded(self._execute),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=self.overlapping,
        )

    def _hear(self, message: Any) -> None:
        self._latest[type(message)] = message, time.monotonic()
        self._news.set()

    def _call(self, name: str, timeout: float = 5.0, check: Callable[[], None] = lambda: None, **fields: Any) -> Any:
        return call(self._peers[name], self._peers[name].srv_type.Request(**fields), timeout, check)

    def _silence(self, kind: type) -> float:
        return time.monotonic() - self._latest.get(kind, (None, -math.inf))[1]

    def _wait_for_peers(self, goal: Any) -> None:
        """A killed node's services stay listed for a while, and a request is lost until its successor is found."""
        deadline = time.monotonic() + PEERS_S
        while silent := [node for kind, node in PEERS.items() if self._silence(kind) > SILENCE_S / 3]:
            self._check_wishes(goal)
            if time.monotonic() > deadline:
                raise UserError(f"The node {silent[0]} is not running. Start it again.")
            time.sleep(0.05)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise UserError("An episode or a recovery is under way. Wait for it, or call fpl_episode/stop.")
        try:
            self._stop_asked.clear()
            yield
        finally:
            self._busy.release()

    def _stop(self, *_: Any) -> None:
        self._stop_asked.set()
        self._call(names.DISARM)

    def _recover(self, *_: Any) -> None:
        with self._alone():
            self._call(names.DISARM)
            self._recovery.run()
            time.sleep(2 * self.robot.timeouts.joints)  # For the joint states to flow again.
            self._call(names.CLEAR_FAULT)

    def _execute(self, goal: Any) -> Result:
        result = Result()
        try:
            with self._alone():
                self._run(goal, result)
        except UserError as error:
            result.code, result.message = Result.REFUSED, str(error)
        except _Ended as end:
            result.code, result.message = end.code, end.message
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.code in (Result.DONE, Result.TIME_LIMIT, Result.STOPPED):
            goal.succeed()
        else:
            self.get_logger().error(result.message)
            goal.abort()
        return result

    def _run(self, goal: Any, result: Result) -> None:
        request, episode = goal.request, f"rollout-{unique_name()}"
        task, time_limit = request.task or self.project.settings.task, request.time_limit_s or DEFAULT_TIME_LIMIT_S
        check_time_limit(time_limit)
        wanted = {"episode": episode, "task": task, "policy": request.policy, "profile": request.profile}
        self._wait_for_peers(goal)

        def while_loading() -> None:
            self._check_wishes(goal)
            if self._silence(PolicyStatus) > PEERS_S:
                raise UserError("The node fpl_policy went silent while it loaded the policy. Start it again.")

        policy = self._call(names.PREPARE_POLICY, POLICY_LOADING_S, while_loading, **wanted)
        check_policy(self.robot, tuple(policy.cameras), policy.action_space, policy.simulated)
        if request.home:
            self._move(goal, "homing", lambda: None)
        self._call(names.START_RECORDING, task=task, episode=episode, policy=policy.policy)
        started, note = time.monotonic(), "refused"
        try:
            self._move(
                goal,
                "running",
                lambda: self._watch(episode, started),
                episode=episode,
                time_limit_s=time_limit,
                cameras=policy.cameras,
                action_space=policy.action_space,
                simulated_policy=policy.simulated,
            )
        except _Ended as end:
            note = end.message
            raise
        finally:
            self._keep(episode, note, result)

    def _move(self, goal: Any, phase: str, watch: Callable[[], None], **arming: Any) -> None:
        """Arm the executor and wait until it is home. Every other ending is raised, with the arm holding."""
        self._check_wishes(goal)
        motion, started = self._call(names.ARM, **arming).motion, time.monotonic()
        reported = -1.0
        try:
            while True:
                self._check_wishes(goal)
                state, heard = self._latest.get(ExecutorState, (None, started))
                if time.monotonic() - max(heard, started) > SILENCE_S:
                    raise _Ended(Result.FAULT, "Stopped: the executor went silent, so the controller holds the arm.")
                if state and heard > started and state.motion == motion and state.mode != phase:
                    if not state.cause:
                        return
                    raise _Ended(CODES[state.cause], f"Stopped: {state.message}")
                watch()
                if (elapsed := time.monotonic() - started) > reported + 0.5:
                    reported = elapsed
                    goal.publish_feedback(RunEpisode.Feedback(phase=phase, elapsed_s=elapsed))
                self._news.wait(0.02)
                self._news.clear()
        finally:
            with suppress(UserError):
                self._call(names.DISARM, 1.0)

    def _check_wishes(self, goal: Any) -> None:
        if goal.is_cancel_requested:
            raise _Ended(Result.CANCELLED, "Cancelled.")
        if self._stop_asked.is_set():
            raise _Ended(Result.STOPPED, "Stopped: on request.")

    def _watch(self, episode: str, started: float) -> None:
        if (outcome := self._outcome(episode)).done:
            raise _Ended(Result.DONE, f"Done: {outcome.outcome}.")
        status, heard = self._latest.get(RecorderStatus, (None, started))
        if time.monotonic() - max(heard, started) > SILENCE_S:
            raise _Ended(Result.FAULT, "Stopped: the recorder went silent.")
        if status and status.error and heard > started + 0.1:
            raise _Ended(Result.FAULT, status.error)

    def _outcome(self, episode: str) -> Outcome:
        outcome = self._latest.get(Outcome, (Outcome(),))[0]
        return outcome if outcome.episode == episode else Outcome()

    def _keep(self, episode: str, note: str, result: Result) -> None:
        outcome = self._outcome(episode)
        result.outcome = outcome.outcome
        try:
            # A killed recorder's service is still listed for a while. What it wrote is recovered later.
            patience = 30.0 if self._silence(RecorderStatus) < SILENCE_S else 1.0
            self._call(names.KEEP_RECORDING, patience, outcome=outcome.outcome, note=note, truth=outcome.truth)
        except UserError as error:
            self.get_logger().warning(str(error))
        if episode in self.project.episodes:
            result.episode = episode

    def health(self) -> Health:
        return OK, "busy" if self._busy.locked() else "idle"

    def close(self) -> None:
        self._stop_asked.set()
        if self._busy.locked():
            self._peers[names.DISARM].call_async(Trigger.Request())
        deadline = time.monotonic() + 3.0
        while self._busy.locked() and time.monotonic() < deadline:
            self.executor.spin_once(timeout_sec=0.05)
        for _ in range(10):  # For the result to reach whoever asked for the episode.
            self.executor.spin_once(timeout_sec=0.01)


def main() -> None:
    run(EpisodeNode)


if __name__ == "__main__":
    main()
