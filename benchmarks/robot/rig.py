"""A rollout graph with a scripted policy, whose processes can be killed and started again."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

from benchmarks.robot.server import ScriptedServer
from fpl_bringup.nodes.client import Client, connected
from fpl_bringup.nodes.operating import wait_until_ready
from fpl_bringup.running.environment import SHARED_MEMORY_PROFILE
from fpl_bringup.running.graph import NodeSpec, build_graph
from fpl_bringup.running.processes import Processes
from fpl_core import names
from fpl_core.nodes.convert import step_from_message
from fpl_core.project import Project
from fpl_core.steps import Step
from fpl_msgs.msg import ControlStep

DISCOVERY_S = 3.0
"""A node that missed a peer's first announcement hears the next within this time."""
STAND_INS = {"simulator": "benchmarks.robot.simulator", "driver": "benchmarks.robot.camera"}


def wait_until(condition: Callable[[], object], timeout: float = 20.0) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("what was waited for did not happen")
        time.sleep(0.005)


@dataclass
class Rig:
    project: Project
    server: ScriptedServer
    client: Client
    processes: Processes
    nodes: dict[str, NodeSpec]
    shared_memory: bool
    steps: list[Step] = field(default_factory=list)

    def start(self, *nodes: str) -> None:
        for name in nodes:
            self.client.health.pop(name, None)
            node = self.nodes[name]
            profiled = node.executable == "driver" and self.shared_memory
            profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(SHARED_MEMORY_PROFILE)} if profiled else {}
            with patch.dict(os.environ, profile):
                self.processes.start(node, STAND_INS.get(node.executable, ""))
        self.client.wait_for(nodes, check=self.processes.check)
        time.sleep(DISCOVERY_S)

    def kill(self, name: str) -> None:
        self.processes.running[name].kill()
        self.processes.running.pop(name).wait()

    def begin(self, **goal: Any) -> Any:
        """Start an episode, and return its handle once the policy moves the arm."""
        wait_until_ready(self.client, self.processes)
        self.steps.clear()
        handle = self.client.start_episode(**goal)
        result = handle.get_result_async()
        wait_until(lambda: result.done() or any(step.executed is not None for step in self.steps))
        if result.done():
            raise RuntimeError(result.result().result.message)
        return handle


@contextmanager
def rig(project: Project, heavy_cameras: str = "", shared_memory: bool = True) -> Iterator[Rig]:
    """`heavy_cameras` is the reliability of 720p drivers that replace the simulator's cameras.

    With `shared_memory`, those drivers get the shipped transport profile, as the manual prescribes for large frames.
    """
    processes = Processes(f"rig_{secrets.token_hex(4)}")
    with ScriptedServer().serving() as server, connected(processes.namespace) as client:
        graph = build_graph("rollout", {"project": str(project.root), "policy": server.address})
        nodes = {node.name: node for node in graph.nodes}
        if heavy_cameras:
            simulator = nodes["fpl_sim"]
            nodes["fpl_sim"] = replace(simulator, parameters={**simulator.parameters, "full_load": True})
            for camera in project.robot("sim").cameras:
                settings = {"project": str(project.root), "camera": camera, "reliability": heavy_cameras}
                nodes[f"driver_{camera}"] = NodeSpec("", "driver", f"driver_{camera}", settings)
        made = Rig(project, server, client, processes, nodes, shared_memory)
        client.node.create_subscription(ControlStep, names.STEPS, lambda m: made.steps.append(step_from_message(m)), 50)
        try:
            made.start(*nodes)
            yield made
        finally:
            processes.stop()
