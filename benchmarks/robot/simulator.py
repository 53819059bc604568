"""The simulator node with a driver's 1 kHz joint states, and faults to be switched by signals.

SIGUSR1 freezes or thaws the cameras. SIGUSR2 silences or restores the joint states.
"""

import signal
import threading
import time
from typing import Any

from sensor_msgs.msg import JointState

from fpl_core.nodes.base import run
from fpl_core.nodes.convert import to_stamp
from fpl_sim.nodes.simulator import SimulatorNode


class _Tap:
    """Stands in for a publisher and remembers the last message."""

    def __init__(self, publisher: Any) -> None:
        self.publisher = publisher
        self.last: Any = None
        self.frozen = self.silent = False

    def publish(self, message: Any) -> None:
        if self.frozen:
            self.last.header = message.header  # The harder case: the stamps go on while the picture stands.
        else:
            self.last = message
        if not self.silent:
            self.publisher.publish(self.last)


class FaultySimulator(SimulatorNode):
    def __init__(self) -> None:
        super().__init__()
        self._joints = _Tap(self._joints)
        self._cameras = {name: _Tap(publisher) for name, publisher in self._cameras.items()}
        self._closing = False
        signal.signal(signal.SIGUSR1, self._toggle_cameras)
        signal.signal(signal.SIGUSR2, lambda *_: setattr(self._joints, "silent", not self._joints.silent))
        if self.setting("full_load", False, "Send joint states at 1 kHz, and leave the cameras to other processes"):
            for camera in self._cameras.values():
                self.destroy_publisher(camera.publisher)
            self._cameras, self._joints.silent = {}, True
            threading.Thread(target=self._stream_joints, daemon=True).start()

    def _toggle_cameras(self, *_: Any) -> None:
        for camera in self._cameras.values():
            camera.frozen = not camera.frozen

    def _stream_joints(self) -> None:
        due = time.monotonic()
        while not self._closing:
            state: JointState | None = self._joints.last
            if state:
                state.header.stamp = to_stamp(time.time())
                self._joints.publisher.publish(state)
            due = max(due + 0.001, time.monotonic() - 0.05)
            time.sleep(max(0.0, due - time.monotonic()))

    def close(self) -> None:
        self._closing = True
        time.sleep(0.05)


if __name__ == "__main__":
    run(FaultySimulator)
