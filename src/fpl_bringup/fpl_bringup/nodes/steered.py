"""Simulated episodes through the real nodes, each steered by parameters and scored by the service."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from std_srvs.srv import Trigger

from fpl_bringup.nodes.client import Client, failed
from fpl_bringup.nodes.operating import running, wait_until_ready
from fpl_bringup.running.processes import Processes
from fpl_core import names
from fpl_core.errors import UserError
from fpl_core.profiles import Target
from fpl_core.project import Project
from fpl_policy.steering import PROFILE
from fpl_sim.task import TIME_LIMIT_S

ATTEMPTS = 3
"""On a busy computer a late frame or heartbeat stops the arm, as it should. That says nothing of the policy."""


def steered_episodes(
    project: Project, settings: Sequence[Mapping[str, Target]], seed: int, tries: int
) -> Iterator[tuple[int, str, dict[str, float]]]:
    """Each episode's setting, id and z-scores. A namespace of its own keeps this apart from any robot.

    A setting is tried again, up to `tries` times in all, only if the cube ended in no bowl at all.
    """
    arguments = {"project": str(project.root), "namespace": f"demo_{secrets.token_hex(4)}", "seed": str(seed)}
    with running("rollout", arguments) as (client, processes):
        for setting, targets in enumerate(settings):
            client.set_targets(targets, {PROFILE: ""})
            for _ in range(tries):
                result = _episode(client, processes)
                yield setting, result.episode, {score.axis: score.z for score in client.score(result.episode)}
                if result.outcome == "success":
                    break


def _episode(client: Client, processes: Processes) -> Any:
    for _ in range(ATTEMPTS):
        wait_until_ready(client, processes)
        result = client.finish_episode(client.start_episode(home=True, time_limit_s=TIME_LIMIT_S), processes.check)
        if not failed(result):
            break
        client.call(Trigger, names.RECOVER)
    if not result.episode:
        raise UserError(result.message)
    return result
