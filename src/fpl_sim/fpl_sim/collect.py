"""Recording scripted demonstrations into a project."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fpl_core.episode import Episode
from fpl_core.project import Project
from fpl_sim.demonstrator import Demonstrator, Style
from fpl_sim.tape import Tape
from fpl_sim.task import TIME_LIMIT_S, Referee, Verdict
from fpl_sim.tremor import Tremor
from fpl_sim.workers import in_worlds
from fpl_sim.world import World

Styles = Callable[[np.random.Generator], Style]


def episode_id(seed: int, index: int) -> str:
    return f"sim-{seed}-{index:05d}"


def demonstrate(world: World, seed: int, index: int, styles: Styles = Style.draw) -> Episode:
    """The same episode for the same seed and index, whatever ran before."""
    return perform(world, seed, index, styles=styles)[0]


def perform(
    world: World, seed: int, index: int, linger_s: float = 0.0, styles: Styles = Style.draw
) -> tuple[Episode, Verdict]:
    """A demonstration and how it went. The recording runs on for `linger_s` after the attempt is over."""
    rng = np.random.default_rng([seed, index])
    world.reset(rng)
    demonstrator, referee = Demonstrator(world, styles(rng)), Referee(world)
    tape, tremor = Tape(world), Tremor(rng)

    def tick() -> None:
        tape.note(action := demonstrator.act())
        world.step(action + np.append(tremor.next(), 0.0))

    while not referee.watch() and world.data.time < TIME_LIMIT_S:
        tick()
    verdict, name = referee.verdict(), episode_id(seed, index)
    for _ in range(round(linger_s / world.robot.tick)):
        tick()
    return tape.episode(name, verdict, policy="scripted"), verdict


def _store(project: Project, seed: int, styles: Styles, world: World, index: int) -> str:
    episode = demonstrate(world, seed, index, styles)
    project.episodes.add(episode)
    return episode.info.id


def collect(project: Project, episodes: int, seed: int, styles: Styles = Style.draw) -> list[str]:
    """Add the first `episodes` demonstrations of `seed` that the project lacks, and return their ids."""
    missing = [index for index in range(episodes) if episode_id(seed, index) not in project.episodes]
    return in_worlds(project.robot("sim"), partial(_store, project, seed, styles), missing, "Collecting")
