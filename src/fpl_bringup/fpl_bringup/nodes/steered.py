"""Simulated episodes through the real nodes, each steered by parameters and scored by the service."""

import secrets
from collections.abc import Iterator, Mapping, Sequence

from fpl_bringup.nodes.operating import running, wait_until_ready
from fpl_core.errors import UserError
from fpl_core.profiles import Target
from fpl_core.project import Project
from fpl_policy.steering import PROFILE, TARGET_PREFIX
from fpl_sim.task import TIME_LIMIT_S


def steered_episodes(
    project: Project, settings: Sequence[Mapping[str, Target]], seed: int
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each episode's id and z-scores. A namespace of its own keeps this apart from any robot."""
    arguments = {"project": str(project.root), "namespace": f"demo_{secrets.token_hex(4)}", "seed": str(seed)}
    with running("rollout", arguments) as (client, processes):
        for targets in settings:
            wait_until_ready(client, processes)
            parameters = {TARGET_PREFIX + axis: value for axis, value in targets.items()}
            client.set_parameters("fpl_policy", {PROFILE: "", **parameters})
            result = client.finish_episode(client.start_episode(home=True, time_limit_s=TIME_LIMIT_S), processes.check)
            if not result.episode:
                raise UserError(result.message)
            yield result.episode, {score.axis: score.z for score in client.score(result.episode)}
