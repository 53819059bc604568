"""Recording scripted demonstrations into a project."""

from functools import partial

import numpy as np

from fpl_core.actions import ARM_JOINTS, DROID
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.project import Project
from fpl_sim.demonstrator import Demonstrator, Style
from fpl_sim.task import TASK, TIME_LIMIT_S, Referee, Verdict
from fpl_sim.workers import in_worlds
from fpl_sim.world import CAMERAS, World

TREMOR = 0.025
"""A disturbance on the arm, in joint command units. The demonstrations then show how to correct errors."""


def episode_id(seed: int, index: int) -> str:
    return f"sim-{seed}-{index:05d}"


def demonstrate(world: World, seed: int, index: int) -> Episode:
    """The same episode for the same seed and index, whatever ran before."""
    return perform(world, seed, index)[0]


def perform(world: World, seed: int, index: int, linger_s: float = 0.0) -> tuple[Episode, Verdict]:
    """A demonstration and how it went. The recording runs on for `linger_s` after the attempt is over."""
    rng = np.random.default_rng([seed, index])
    world.reset(rng)
    demonstrator, referee = Demonstrator(world, Style.draw(rng)), Referee(world)
    observations, actions, tremor = [], [], np.zeros(ARM_JOINTS)

    def tick() -> None:
        nonlocal tremor
        observations.append(world.observe(TASK))
        actions.append(demonstrator.act())
        tremor = 0.8 * tremor + 0.6 * rng.normal(0, TREMOR, ARM_JOINTS)
        world.step(actions[-1] + np.append(tremor, 0.0))

    while not referee.watch() and world.data.time < TIME_LIMIT_S:
        tick()
    verdict, name = referee.verdict(), episode_id(seed, index)
    for _ in range(round(linger_s / world.robot.tick)):
        tick()
    info = EpisodeInfo(
        id=name,
        recording=name,
        task=TASK,
        source="sim",
        simulated=True,
        joint_names=world.robot.arm.joints,
        action_space=DROID,
        policy="scripted",
        outcome=verdict.outcome,
        truth=verdict.truth,
    )
    episode = Episode(
        info,
        np.arange(len(actions)) * world.robot.tick,
        frames={camera: [seen.frames[camera] for seen in observations] for camera in CAMERAS},
        joints=np.array([seen.joints for seen in observations]),
        gripper=np.array([seen.gripper for seen in observations]),
        actions=np.array(actions),
    )
    return episode, verdict


def _store(project: Project, seed: int, world: World, index: int) -> str:
    episode = demonstrate(world, seed, index)
    project.episodes.add(episode)
    return episode.info.id


def collect(project: Project, episodes: int, seed: int) -> list[str]:
    """Add the first `episodes` demonstrations of `seed` that the project lacks, and return their ids."""
    missing = [index for index in range(episodes) if episode_id(seed, index) not in project.episodes]
    return in_worlds(project.robot("sim"), partial(_store, project, seed), missing, "Collecting")
