"""Scoring as users reach it: the command and the service."""

import secrets
import subprocess
import sys
from functools import partial

from benchmarks.reward_speed.workload import USUAL_AXES, Workload, seconds
from fpl_bringup.running.graph import Graph, NodeSpec
from fpl_bringup.running.processes import started


def time_interfaces(work: Workload) -> dict[str, object]:
    work.store_model()
    return {"command_s": _command(work), "service_s": _service(work)}


def _command(work: Workload) -> dict[str, float]:
    """For all the episodes. A cold run includes starting Python and loading the model."""
    command = [sys.executable, "-m", "fpl_bringup.cli.main", "score", "--json", f"--project={work.project.root}"]
    run = partial(
        subprocess.run, [*command, *(f"--axis={a}" for a in USUAL_AXES)], check=True, stdout=subprocess.DEVNULL
    )
    work.empty_caches()
    return {"cold": seconds(run), "again": seconds(run)}


def _service(work: Workload) -> dict[str, float] | None:
    """For one episode, once the node has loaded the model. None without ROS."""
    try:
        from fpl_bringup.nodes.client import connected
    except ImportError:
        return None
    namespace = f"timed_{secrets.token_hex(4)}"
    node = NodeSpec("fpl_reward", "reward", "fpl_reward", {"project": str(work.project.root)})
    work.empty_caches()
    with started(Graph(namespace, [node])) as processes, connected(namespace) as client:
        client.wait_for(["fpl_reward"], check=processes.check)
        client.score(work.episodes[0], USUAL_AXES[:1])
        ask = partial(client.score, work.episodes[1], USUAL_AXES)
        return {"cold": seconds(ask), "again": seconds(ask)}
