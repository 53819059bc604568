"""The recorder node: one bag per episode."""

import time

from std_srvs.srv import Trigger

from fpl_core import names
from fpl_core.bags.messages import stock_types
from fpl_core.nodes.base import ERROR, OK, WARN, Health, ProjectNode, run
from fpl_core.nodes.convert import from_axis_values
from fpl_core.nodes.poses import follow_poses
from fpl_core.nodes.streams import follow
from fpl_msgs.msg import RecorderStatus
from fpl_msgs.srv import KeepRecording, StartRecording
from fpl_robot.recorder import FLUSH_PERIOD_S, Recorder


class RecorderNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_recorder")
        stock_types()  # Built now, not during the first episode.
        self._recorder = recorder = Recorder(self.project, self.robot)
        follow(self, recorder.on_frame, recorder.on_step)
        follow_poses(self, recorder.tracking)
        self._status = self.create_publisher(RecorderStatus, names.RECORDER_STATUS, 1)
        self.offer(StartRecording, names.START_RECORDING, self._start)
        self.offer(Trigger, names.STOP_RECORDING, lambda *_: recorder.stop())
        self.offer(KeepRecording, names.KEEP_RECORDING, self._keep)
        self.offer(Trigger, names.DISCARD_RECORDING, lambda *_: recorder.discard())
        self.create_timer(FLUSH_PERIOD_S, self._flush)

    def _start(self, request: StartRecording.Request, reply: StartRecording.Response) -> None:
        reply.episode = self._recorder.start(time.time(), request.task, request.episode, request.policy)

    def _keep(self, request: KeepRecording.Request, reply: KeepRecording.Response) -> None:
        info = self._recorder.keep(request.outcome, request.note, from_axis_values(request.truth))
        reply.episode, reply.message = info.id, "; ".join([f"Kept {info.duration_s:.1f} s as {info.id}", *info.flags])

    def _flush(self) -> None:
        self._recorder.flush(time.time())
        self._status.publish(RecorderStatus(episode=self._recorder.episode, error=self._recorder.error))

    def health(self) -> Health:
        recorder = self._recorder
        if recorder.error:
            return ERROR, recorder.error
        if recorder.episode:
            return OK, f"recording {recorder.episode}"
        return (WARN, reason) if (reason := recorder.obstacle(time.time())) else (OK, "ready")

    def close(self) -> None:
        self._recorder.close()


def main() -> None:
    run(RecorderNode)


if __name__ == "__main__":
    main()
