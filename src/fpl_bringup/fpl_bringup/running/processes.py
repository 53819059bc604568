"""Starting a graph's nodes as plain processes, where `ros2 launch` is not installed."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fpl_bringup.running.environment import node_environment
from fpl_bringup.running.graph import Graph, NodeSpec
from fpl_core.errors import UserError

GRACE_S = 10.0
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def end_with_parent() -> None:
    """For a child process: if its parent is killed, it does not live on."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _tie_to_parent() -> None:
    os.setpgrp()  # Ctrl-C then reaches only the parent, which ends the nodes in order.
    end_with_parent()


class Processes:
    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, node: NodeSpec, module: str = "") -> None:
        remaps = ["-r", f"__node:={node.name}", "-r", f"__ns:=/{self.namespace}"]
        module = module or f"{node.package}.nodes.{node.executable}"
        self.running[node.name] = subprocess.Popen(
            [sys.executable, "-m", module, "--ros-args", *remaps, *node.ros_arguments()],
            env=os.environ | node_environment(),
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            preexec_fn=_tie_to_parent,
        )

    def check(self) -> None:
        for name, process in self.running.items():
            if process.poll() is not None:
                raise UserError(f"The node {name} ended with status {process.returncode}. Its last lines say why.")

    def stop(self) -> None:
        """The executor goes first, while the controller can still be told to hold."""
        for wave in ([p for name, p in self.running.items() if name == "fpl_executor"], list(self.running.values())):
            deadline = time.monotonic() + GRACE_S
            for process in wave:
                process.send_signal(signal.SIGINT)
            for process in wave:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0.0, deadline - time.monotonic()))
                process.kill()
                process.wait()


@contextmanager
def started(graph: Graph) -> Iterator[Processes]:
    if graph.hardware:
        raise UserError("A real robot's drivers start with `ros2 launch`. If they run already, pass --no-drivers.")
    processes = Processes(graph.namespace)
    try:
        for node in graph.nodes:
            processes.start(node)
        yield processes
    finally:
        processes.stop()
