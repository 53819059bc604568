"""The simulated episodes: successes to learn from, failures to test on, and a mix for a policy."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from fpl_core.episode import Episode
from fpl_core.grades import COMPLETION, SUCCESS
from fpl_sim.mistakes import Mistake, attempt
from fpl_sim.scene import BOWLS
from fpl_sim.world import World

TRAINING, TEST, MIXED = 0, 10_000, 20_000
"""Where each set's indices start, so that no two share a layout."""
MISTAKES: tuple[Mistake, ...] = ("wrong bowl", "drop", "early stop")
HABITS: dict[str, Mistake] = {"blue": "wrong bowl", "orange": "early stop", "yellow": "drop"}


def true_level(episode: Episode) -> int:
    return int((episode.info.truth or {})[COMPLETION.slug])


def successes(world: World, seed: int, count: int) -> Iterator[Episode]:
    tried = (attempt(world, seed, TRAINING + n, bowl) for n, bowl in enumerate(itertools.cycle(BOWLS)))
    return itertools.islice((episode for episode in tried if true_level(episode) == SUCCESS), count)


def balanced(world: World, seed: int, per_level: int) -> Iterator[tuple[str, Episode]]:
    """Each with what went wrong. Level 3 is shared equally by the three mistakes; 1, 2 and 4 are early stops."""
    wanted: Counter[tuple[Mistake | None, int]] = Counter({("early stop", level): per_level for level in (1, 2, 4)})
    wanted.update({(mistake, 3): per_level // len(MISTAKES) for mistake in MISTAKES} | {(None, SUCCESS): per_level})
    indices = itertools.count(TEST)
    for (mistake, level), count in wanted.items():
        for bowl in itertools.islice(itertools.cycle(BOWLS), count):
            tried = (attempt(world, seed, index, bowl, mistake, level) for index in indices)
            yield mistake or "success", next(episode for episode in tried if true_level(episode) == level)


def half_failed(world: World, seed: int, count: int, habits: bool) -> Iterator[Episode]:
    """Exactly half succeed under each instruction, and the three mistakes share the rest. None says how it went.

    With `habits` each instruction fails in one way of its own. Without, every mistake is drawn afresh.
    """
    indices = itertools.count(MIXED)
    rota = [
        (bowl, each) for bowl in BOWLS for mistake in MISTAKES for each in (HABITS[bowl] if habits else mistake, None)
    ]
    for bowl, mistake in itertools.islice(itertools.cycle(rota), count):
        tried = (attempt(world, seed, index, bowl, mistake, 4 if habits else None, habits) for index in indices)
        episode = next(each for each in tried if (true_level(each) == SUCCESS) == (mistake is None))
        yield replace(episode, info=episode.info.model_copy(update={"outcome": None, "truth": None}))
